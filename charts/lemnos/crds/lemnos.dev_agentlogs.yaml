---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agentlogs.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: AgentLog
    listKind: AgentLogList
    plural: agentlogs
    singular: agentlog
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .events[-1:].reason
      name: Last
      type: string
    - jsonPath: .lost
      name: Lost
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AgentLog has the latest audit events of the TalosCluster of its name, which it outlives.
          Lemnos writes it, and drops the oldest events to stay within 1,000 and 512 KiB.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          cursors:
            description: Cursors keep an event that is sent again from being stored
              again. The latest is first.
            items:
              description: AgentCursor is how far one spool has been stored.
              properties:
                sequence:
                  description: Sequence is that of the last event.
                  format: int64
                  type: integer
                spool:
                  description: Spool is the ID of the spool. Each pod of an agent
                    has its own.
                  type: string
              required:
              - sequence
              - spool
              type: object
            type: array
          dropped:
            description: Dropped counts the events that were stored here, and no longer
              fit.
            format: int64
            type: integer
          events:
            description: Events are oldest first.
            items:
              description: AgentEvent is one thing that an agent says has happened.
              properties:
                at:
                  description: At is by the cluster's clock.
                  format: date-time
                  type: string
                message:
                  description: Message says more.
                  type: string
                reason:
                  description: Reason is a stable name, such as DocumentRefused.
                  type: string
                subject:
                  description: Subject names what it is about.
                  type: string
              required:
              - at
              - reason
              type: object
            type: array
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          lost:
            description: Lost counts the events that an agent gave up, since its spool
              was full or damaged.
            format: int64
            type: integer
          metadata:
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
