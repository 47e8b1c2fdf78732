---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clustermaintenances.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: ClusterMaintenance
    listKind: ClusterMaintenanceList
    plural: clustermaintenances
    shortNames:
    - cmaint
    singular: clustermaintenance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .status.open
      name: Open
      type: boolean
    - jsonPath: .status.nextOpening
      name: Next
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
          ClusterMaintenance says when the operator may change a cluster. Backups go on at
          any time. Where a cluster has several, all that block must be open.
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
            description: Spec is what it should be.
            properties:
              blockOutsideWindows:
                description: |-
                  BlockOutsideWindows holds every change until a window is open. With no
                  windows that is a freeze. Without it, the windows are only reported.
                type: boolean
              cluster:
                description: Cluster names a TalosCluster in the same namespace.
                maxLength: 49
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              windows:
                description: |-
                  Windows are the times for changes. One that closes lets the current node
                  finish, and starts no other.
                items:
                  description: Window is a stretch of time that recurs.
                  properties:
                    cron:
                      description: Cron is when it opens, in five fields, such as
                        "0 2 * * SAT".
                      maxLength: 256
                      minLength: 1
                      type: string
                    duration:
                      description: Duration is how long it stays open, such as "4h",
                        in elapsed time.
                      maxLength: 32
                      minLength: 1
                      type: string
                    timeZone:
                      description: TimeZone is an IANA name, such as Europe/Berlin.
                        The default is UTC.
                      maxLength: 64
                      type: string
                  required:
                  - cron
                  - duration
                  type: object
                maxItems: 32
                type: array
            required:
            - cluster
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is what the operator last saw.
            properties:
              closesAt:
                description: ClosesAt is when that ends.
                format: date-time
                type: string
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
              nextOpening:
                description: NextOpening is when a window next opens after being closed.
                  It is unset if none does.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
              open:
                description: Open is true while one of its windows is.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
