---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodeoperations.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: NodeOperation
    listKind: NodeOperationList
    plural: nodeoperations
    shortNames:
    - nop
    singular: nodeoperation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .spec.operation
      name: Operation
      type: string
    - jsonPath: .status.phase
      name: Phase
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
          NodeOperation acts on named machines, once. What a scale-up adds, or a
          decommission takes away, stays so until this object is deleted.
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
            description: Spec is what is asked for. It cannot change.
            properties:
              allow:
                description: |-
                  Allow lists consents, each as for --allow: WHAT or WHAT=NODE. None stands in
                  for an approval.
                items:
                  maxLength: 300
                  pattern: ^(rewind|old-keys|(wipe|downgrade|drop-extension|rename|overwrite-drift|retry)(=.+)?)$
                  type: string
                maxItems: 256
                type: array
              cluster:
                description: Cluster names a TalosCluster in the same namespace.
                maxLength: 49
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              newNodes:
                description: NewNodes are machines in maintenance mode.
                items:
                  description: NewNode is a machine that takes all its settings from
                    its pool.
                  properties:
                    address:
                      description: Address is where its Talos API answers.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: address must be an IP address
                        rule: isIP(self)
                    mac:
                      description: MAC does the same by one of its links.
                      maxLength: 59
                      type: string
                    name:
                      description: Name is its hostname.
                      maxLength: 253
                      minLength: 1
                      type: string
                    uuid:
                      description: UUID, if set, is that of the only machine that
                        may get this node's config.
                      maxLength: 36
                      type: string
                  required:
                  - address
                  - name
                  type: object
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              nodes:
                description: |-
                  Nodes are names, as in the cluster's spec. They go one at a time, and the
                  first failure stops the rest.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: a node is listed twice
                  rule: self.all(a, self.exists_one(b, a == b))
              operation:
                description: |-
                  Operation is scale-up, decommission, reboot, drain, uncordon, rollback,
                  replace or forget. Those that wipe a machine wait for approval.
                enum:
                - scale-up
                - decommission
                - reboot
                - drain
                - uncordon
                - rollback
                - replace
                - forget
                type: string
              pool:
                description: Pool is the one that the new nodes join, or "controlplane".
                  It must list its nodes.
                maxLength: 63
                minLength: 1
                type: string
              skip:
                description: 'Skip overrides checks, each as for --skip: CHECK=NODE,
                  or a check about the cluster.'
                items:
                  maxLength: 320
                  type: string
                maxItems: 256
                type: array
            required:
            - cluster
            - operation
            type: object
            x-kubernetes-validations:
            - message: a request's spec cannot change; make another, with a new name
              rule: self == oldSelf
            - message: the operation scale-up takes pool and newNodes, and no other
                does
              rule: (self.operation == 'scale-up') == has(self.newNodes) && has(self.newNodes)
                == has(self.pool)
            - message: every operation but scale-up takes nodes
              rule: (self.operation == 'scale-up') != has(self.nodes)
            - message: a request replaces one node
              rule: self.operation != 'replace' || !has(self.nodes) || size(self.nodes)
                == 1
          status:
            default:
              observedGeneration: -1
            description: Status is what the operator last saw.
            properties:
              approvedBy:
                description: ApprovedBy is the user that the approval names, or else
                  the field manager that wrote it.
                type: string
              attempts:
                description: Attempts counts its runs. It gets another when the plan
                  has been overtaken.
                format: int32
                type: integer
              backup:
                description: Backup is the set that it writes, or restores.
                properties:
                  durable:
                    description: Durable is false for a volume, which is lost with
                      the management cluster.
                    type: boolean
                  id:
                    description: ID is empty until the set is complete.
                    type: string
                  store:
                    description: Store is where it is kept.
                    type: string
                required:
                - durable
                - store
                type: object
              blockedSince:
                description: BlockedSince is set while it waits for a blocker that
                  time may lift.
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
              currentNodes:
                description: CurrentNodes are being worked on.
                items:
                  type: string
                type: array
              doneNodes:
                description: DoneNodes have had all their steps.
                items:
                  type: string
                type: array
              failedNodes:
                description: FailedNodes have had a step fail, or stop half way.
                items:
                  type: string
                type: array
              finishedAt:
                description: FinishedAt is when it ended.
                format: date-time
                type: string
              journalled:
                description: |-
                  Journalled is set once the cluster's own journal knows that it has ended,
                  which keeps a copy of it from running again.
                type: boolean
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
              phase:
                description: |-
                  Phase sums up the conditions. A request that was cancelled has Failed, with
                  the reason Cancelled.
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                type: string
              run:
                description: Run names the RunnerConfig with its plan.
                type: string
              startedAt:
                description: StartedAt is when it first left the queue.
                format: date-time
                type: string
              summary:
                description: Summary says in one line what that plan does.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
