---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
  name: hosts.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: Host
    listKind: HostList
    plural: hosts
    singular: host
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.claim.namespace
      name: Namespace
      type: string
    - jsonPath: .status.claim.machine
      name: Machine
      type: string
    - jsonPath: .status.hardware.cpus
      name: CPUs
      type: integer
    - jsonPath: .status.hardware.memoryMiB
      name: Memory MiB
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Host is a server that has been booted into Talos's maintenance mode. Clusters
          claim it by its labels, and install Talos on it.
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
              address:
                description: Address is its IP address, both in maintenance mode and
                  with a config. It cannot change.
                maxLength: 45
                type: string
                x-kubernetes-validations:
                - message: address must be an IP address
                  rule: isIP(self)
                - message: address cannot change; make another Host
                  rule: self == oldSelf
              namespaces:
                description: Namespaces are those whose clusters may claim it. By
                  default any may.
                items:
                  maxLength: 63
                  type: string
                maxItems: 256
                type: array
            required:
            - address
            type: object
          status:
            description: Status is what the operator last saw.
            properties:
              claim:
                description: Claim lasts until the machine has been reset.
                properties:
                  capi:
                    description: CAPI is set if the machine is a LemnosMachine.
                    type: boolean
                  cluster:
                    description: Cluster names the TalosCluster, or with capi the
                      Cluster.
                    type: string
                  keptUntil:
                    description: KeptUntil is when a blank Host is no longer kept
                      so.
                    format: date-time
                    type: string
                  machine:
                    description: |-
                      Machine is the node's name, or the LemnosMachine's. It is empty while the Host is kept
                      for the pool's next one.
                    type: string
                  namespace:
                    description: Namespace is that of the cluster.
                    type: string
                  pool:
                    description: Pool is controlplane for a control plane.
                    type: string
                  revision:
                    description: Revision is a digest of the machineTemplate that
                      it was claimed for.
                    type: string
                required:
                - cluster
                - machine
                - namespace
                - pool
                type: object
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
              hardware:
                description: Hardware is what it reported before it was claimed.
                properties:
                  cpus:
                    description: CPUs counts its threads.
                    format: int32
                    type: integer
                  disks:
                    description: Disks are its block devices.
                    items:
                      description: HostDisk is a block device.
                      properties:
                        contents:
                          description: Contents lists the partitions and file systems
                            on it.
                          items:
                            type: string
                          type: array
                        model:
                          description: Model is as in install.diskSelector.
                          type: string
                        path:
                          description: Path is the device's name during this boot.
                          type: string
                        serial:
                          description: Serial is as in install.diskSelector.
                          type: string
                        size:
                          description: Size is in bytes.
                          format: int64
                          type: integer
                      required:
                      - path
                      - size
                      type: object
                    type: array
                  macs:
                    description: MACs are the addresses of its physical links.
                    items:
                      type: string
                    type: array
                  memoryMiB:
                    description: MemoryMiB sums up its memory modules.
                    format: int64
                    type: integer
                  talosVersion:
                    description: TalosVersion is the release that it was booted with.
                    type: string
                  uuid:
                    description: UUID is the SMBIOS UUID, if the firmware has one.
                    type: string
                type: object
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
              phase:
                description: Phase says whether it can be claimed.
                enum:
                - Available
                - Claimed
                - InUse
                - Unreachable
                - Duplicate
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
