---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: permissionsnapshots.access.lemnos.dev
spec:
  group: access.lemnos.dev
  names:
    categories:
    - lemnos
    kind: PermissionSnapshot
    listKind: PermissionSnapshotList
    plural: permissionsnapshots
    singular: permissionsnapshot
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Version
      type: integer
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .spec.expires
      name: Expires
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PermissionSnapshot is all that profiles have been given on the TalosCluster of its
          name. Only Lemnos writes it, and `lemnos access` reads it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what is sent to the cluster's agent.
            properties:
              expires:
                description: Expires repeats the payload's.
                format: date-time
                type: string
              mode:
                description: Mode repeats the payload's. It is audit until the cluster
                  has been swept.
                enum:
                - audit
                - strict
                type: string
              payload:
                description: Payload is JSON with a format number, compressed with
                  gzip.
                format: byte
                type: string
              signature:
                description: Signature is management's, over the subject, the version
                  and the payload.
                properties:
                  keyID:
                    description: KeyID names the key that made it.
                    maxLength: 128
                    type: string
                  value:
                    description: Value is the signature itself.
                    format: byte
                    maxLength: 128
                    type: string
                required:
                - keyID
                - value
                type: object
              subject:
                description: Subject is the cluster, as NAMESPACE/NAME.
                type: string
              version:
                description: Version is higher than that of every earlier one.
                format: int64
                type: integer
            required:
            - subject
            type: object
          status:
            description: Status is how far the cluster has been brought.
            properties:
              conditions:
                description: Conditions has Ready, and whatever else applies.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              profiles:
                description: Profiles has each that may have rights in the cluster,
                  or has failed to get them.
                items:
                  description: ProfileResult is one profile on one cluster.
                  properties:
                    digest:
                      description: Digest stands for the rights that were provisioned,
                        if all were.
                      type: string
                    error:
                      description: Error says why they were not.
                      type: string
                    name:
                      description: Name is the RBACProfile's.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              sweptAt:
                description: SweptAt is when the RBAC that the cluster had before
                  its policy was marked.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
