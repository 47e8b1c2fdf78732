---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterlogs.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: ClusterLog
    listKind: ClusterLogList
    plural: clusterlogs
    shortNames:
    - clog
    singular: clusterlog
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .revisions[-1:].number
      name: Revision
      type: integer
    - jsonPath: .revisions[-1:].talosVersion
      name: Talos
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterLog is the history of the TalosCluster of its name, which it outlives.
          Lemnos writes it. To stay within 512 KiB it drops per-node results and then
          entries, the oldest first, but keeps the last entry of every revision.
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
          revisions:
            description: Revisions are oldest first.
            items:
              description: Revision is the part of a cluster's history that belongs
                to one Talos version.
              properties:
                dropped:
                  description: Dropped counts the entries that no longer fit.
                  format: int32
                  type: integer
                entries:
                  description: Entries are oldest first, and at most 100.
                  items:
                    description: LogEntry is one thing that happened to a cluster.
                    properties:
                      approvedBy:
                        description: ApprovedBy says who approved, if that was needed.
                        type: string
                      finishedAt:
                        description: FinishedAt is when it ended.
                        format: date-time
                        type: string
                      id:
                        description: ID keeps it from being written twice.
                        type: string
                      message:
                        description: Message says why it did not succeed.
                        type: string
                      nodes:
                        description: Nodes are the nodes that it touched, by name.
                        items:
                          description: NodeResult is what a run did to one node.
                          properties:
                            actions:
                              description: Actions are the kinds of its steps, in
                                order.
                              items:
                                type: string
                              type: array
                            message:
                              description: Message is that step's last word.
                              type: string
                            name:
                              description: Name is the node's.
                              type: string
                            state:
                              description: 'State is that of its last step: done,
                                failed or stopped.'
                              type: string
                          required:
                          - name
                          - state
                          type: object
                        type: array
                      operation:
                        description: Operation is that of a run, or adopt, release
                          or override.
                        type: string
                      origin:
                        description: Origin says who asked.
                        properties:
                          by:
                            description: By is the field manager that last wrote that
                              spec, such as kustomize-controller.
                            type: string
                          generation:
                            description: Generation is that of its spec.
                            format: int64
                            type: integer
                          kind:
                            description: Kind is that of the object which asked.
                            type: string
                          name:
                            description: Name is its name, in the same namespace.
                            type: string
                        type: object
                      repeats:
                        description: Repeats counts the runs just before this one
                          that failed in the same way.
                        format: int32
                        type: integer
                      result:
                        description: Result is Succeeded, Failed or Cancelled.
                        enum:
                        - Pending
                        - Running
                        - Succeeded
                        - Failed
                        - Cancelled
                        type: string
                      run:
                        description: Run names the RunnerConfig, which may be gone.
                        type: string
                      startedAt:
                        description: StartedAt is unset for what took no time, or
                          never began.
                        format: date-time
                        type: string
                      summary:
                        description: Summary says what was asked for.
                        type: string
                    required:
                    - finishedAt
                    - id
                    - operation
                    - result
                    type: object
                  type: array
                number:
                  description: Number counts from 1.
                  format: int32
                  type: integer
                talosVersion:
                  description: TalosVersion is the one that the spec asked for.
                  type: string
              required:
              - number
              - talosVersion
              type: object
            type: array
        type: object
    served: true
    storage: true
    subresources: {}
