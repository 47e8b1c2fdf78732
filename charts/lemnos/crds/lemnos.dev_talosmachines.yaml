---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: talosmachines.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: TalosMachine
    listKind: TalosMachineList
    plural: talosmachines
    shortNames:
    - tm
    singular: talosmachine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .spec.pool
      name: Pool
      type: string
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .status.talosVersion
      name: Talos
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Kubernetes
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          TalosMachine is one node of a cluster, with all its layers of settings applied.
          Lemnos writes it, and it holds no secret.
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
                description: Address is where the configured machine is found.
                type: string
              cluster:
                description: Cluster names the TalosCluster.
                type: string
              host:
                description: Host names the Host of a counted machine.
                type: string
              installDisk:
                description: InstallDisk says how its system disk is chosen.
                type: string
              installer:
                description: Installer is the image that Talos is installed from.
                type: string
              kubernetesVersion:
                description: KubernetesVersion is the release that it should run.
                type: string
              labels:
                additionalProperties:
                  type: string
                description: Labels are set on its Node.
                type: object
              manage:
                description: Manage is how much Lemnos may do to it.
                enum:
                - full
                - config
                - none
                type: string
              node:
                description: Node is the name in the cluster's spec.
                type: string
              patches:
                description: Patches lists the fields of the cluster's spec that patch
                  its config, in order.
                items:
                  type: string
                type: array
              pool:
                description: Pool is controlplane for a control plane.
                type: string
              providerID:
                description: ProviderID is that of a counted machine's Node.
                type: string
              role:
                description: Role is controlplane or worker.
                enum:
                - controlplane
                - worker
                type: string
              taints:
                additionalProperties:
                  type: string
                description: Taints are set on its Node.
                type: object
              talosVersion:
                description: TalosVersion is the release that it should run.
                type: string
            required:
            - address
            - cluster
            - node
            - pool
            - role
            type: object
          status:
            description: Status is what the operator last saw.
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
              config:
                description: Config is current, outdated, reboot-pending or drifted.
                type: string
              cordoned:
                description: Cordoned is set while its Node is.
                type: boolean
              etcd:
                description: Etcd is leader, voter, learner or down, and empty for
                  a worker.
                type: string
              kubernetesVersion:
                description: KubernetesVersion is what its kubelet runs.
                type: string
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
              stage:
                description: Stage is Talos's own word, such as booting or running.
                type: string
              state:
                description: State is unreachable, maintenance, configured or foreign.
                type: string
              talosVersion:
                description: TalosVersion is what it runs.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
