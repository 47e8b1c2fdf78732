---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: driftsignals.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: DriftSignal
    listKind: DriftSignalList
    plural: driftsignals
    singular: driftsignal
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .spec.node
      name: Node
      type: string
    - jsonPath: .spec.pack
      name: Pack
      type: string
    - jsonPath: .spec.aspects
      name: Differs
      type: string
    - jsonPath: .spec.state
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DriftSignal says that a machine or a pack differs from its spec, and not because
          that was edited. Lemnos writes it, and deletes it when the drift is gone.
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
            description: Spec is what was seen.
            properties:
              aspects:
                description: Aspects are among config, version and schematic, or for
                  a pack changed and deleted.
                items:
                  type: string
                type: array
              cluster:
                description: Cluster names a TalosCluster in the same namespace.
                maxLength: 49
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              diff:
                description: Diff is the first lines of the way from the spec to the
                  machine, redacted. For a pack it names objects.
                items:
                  type: string
                type: array
              message:
                description: Message says what to do.
                type: string
              node:
                description: Node is the machine's name.
                type: string
              pack:
                description: Pack is set in place of it for the objects of a pack.
                type: string
              state:
                description: State says what is done about it.
                enum:
                - Reported
                - Correcting
                - NeedsPerson
                type: string
            required:
            - aspects
            - cluster
            - message
            - state
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
