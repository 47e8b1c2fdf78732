---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
  name: lemnosclusters.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: LemnosCluster
    listKind: LemnosClusterList
    plural: lemnosclusters
    singular: lemnoscluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: Endpoint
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
        description: LemnosCluster is the infrastructure of a Cluster on Hosts. It
          makes no load balancer.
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
              controlPlaneEndpoint:
                description: ControlPlaneEndpoint is a VIP or a load balancer, unless
                  the Cluster has it. Cluster API reads it once.
                properties:
                  host:
                    description: Host is a name or an IP address.
                    maxLength: 512
                    minLength: 1
                    type: string
                  port:
                    description: Port is 6443, as a rule.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                required:
                - host
                - port
                type: object
              failureDomains:
                description: |-
                  FailureDomains are values of the Hosts' label topology.kubernetes.io/zone, over
                  which the control planes are spread.
                items:
                  maxLength: 63
                  minLength: 1
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              hostLimits:
                additionalProperties:
                  format: int32
                  type: integer
                description: |-
                  HostLimits is how many Hosts each pool may have before it is given no more. A pool
                  is controlplane, or else a Machine's label lemnos.dev/pool or its MachineDeployment.
                maxProperties: 1024
                type: object
              wipeInstallDisks:
                description: WipeInstallDisks stands for the wipeInstallDisk of each
                  machine, and can be withdrawn.
                type: boolean
            type: object
          status:
            description: Status is what the provider last saw.
            properties:
              conditions:
                description: Conditions has Ready and Paused, and whatever else applies.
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
              failureDomains:
                description: FailureDomains are the spec's.
                items:
                  description: FailureDomain is a set of Hosts that may fail together.
                  properties:
                    controlPlane:
                      description: ControlPlane says that control planes may be put
                        there.
                      type: boolean
                    name:
                      description: Name is their zone.
                      type: string
                  required:
                  - controlPlane
                  - name
                  type: object
                type: array
              initialization:
                description: Initialization is done once there is an endpoint.
                properties:
                  provisioned:
                    description: Provisioned never goes back to false.
                    type: boolean
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
