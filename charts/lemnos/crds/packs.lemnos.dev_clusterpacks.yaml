---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterpacks.packs.lemnos.dev
spec:
  group: packs.lemnos.dev
  names:
    categories:
    - lemnos
    kind: ClusterPack
    listKind: ClusterPackList
    plural: clusterpacks
    singular: clusterpack
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: Pack
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.signature.keyID
      name: Key
      priority: 1
      type: string
    - jsonPath: .spec.digest
      name: Digest
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterPack is one version of an add-on: plain manifests in an OCI artifact,
          pinned by digest. `lemnos compile packbuild` writes it, and management signs it.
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
            description: Spec says what the pack is and where it is kept.
            properties:
              digest:
                description: Digest is that of the artifact's OCI manifest. It cannot
                  change.
                maxLength: 71
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
                x-kubernetes-validations:
                - message: digest cannot change; build another version
                  rule: self == oldSelf
              name:
                description: Name is shared by all versions of the add-on. It cannot
                  change.
                maxLength: 40
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: name cannot change; make another ClusterPack
                  rule: self == oldSelf
              pullSecretName:
                description: |-
                  PullSecretName names a Secret of the type kubernetes.io/dockerconfigjson in the
                  manager's namespace. By default the artifact is pulled anonymously.
                maxLength: 253
                type: string
              repository:
                description: |-
                  Repository holds the artifact, such as registry.example.com/packs/cilium. It may
                  change, since the digest pins the content.
                maxLength: 255
                pattern: ^[^/@\s]+(/[a-z0-9][-a-z0-9_.]*)+$
                type: string
              revoked:
                description: Revoked keeps this version from being applied anywhere
                  again. It cannot be undone.
                type: boolean
              version:
                description: Version tells it from the others of that name. It cannot
                  change.
                maxLength: 63
                pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: version cannot change; make another ClusterPack
                  rule: self == oldSelf
            required:
            - digest
            - name
            - repository
            - version
            type: object
            x-kubernetes-validations:
            - message: revoked cannot be undone; build another version
              rule: '!has(oldSelf.revoked) || !oldSelf.revoked || (has(self.revoked)
                && self.revoked)'
          status:
            description: Status is what management made of it.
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
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
              signature:
                description: Signature is management's, over the kind, name, version,
                  digest and key ID.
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
