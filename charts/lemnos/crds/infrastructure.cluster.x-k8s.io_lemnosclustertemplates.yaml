---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
  name: lemnosclustertemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: LemnosClusterTemplate
    listKind: LemnosClusterTemplateList
    plural: lemnosclustertemplates
    singular: lemnosclustertemplate
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: LemnosClusterTemplate is for a ClusterClass.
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
              template:
                description: Template is what each LemnosCluster is made from.
                properties:
                  metadata:
                    description: Metadata is added to its own.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are too.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are added to its own.
                        type: object
                    type: object
                  spec:
                    description: Spec is copied.
                    properties:
                      controlPlaneEndpoint:
                        description: ControlPlaneEndpoint is a VIP or a load balancer,
                          unless the Cluster has it. Cluster API reads it once.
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
                        description: WipeInstallDisks stands for the wipeInstallDisk
                          of each machine, and can be withdrawn.
                        type: boolean
                    type: object
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
