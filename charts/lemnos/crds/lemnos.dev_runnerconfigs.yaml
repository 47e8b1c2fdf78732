---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: runnerconfigs.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: RunnerConfig
    listKind: RunnerConfigList
    plural: runnerconfigs
    shortNames:
    - run
    singular: runnerconfig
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
    - jsonPath: .status.done
      name: Done
      type: integer
    - jsonPath: .spec.stepCount
      name: Steps
      type: integer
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
          RunnerConfig is one run on a cluster: the steps of a plan, and their results.
          Only Lemnos writes it. People add the annotation lemnos.dev/approved to one
          that waits for it.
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
              allow:
                description: Allow lists the consents that it was planned with.
                items:
                  type: string
                type: array
              approvalReason:
                description: |-
                  ApprovalReason, if set, says why the run waits for the annotation
                  lemnos.dev/approved: on its request if it has one, and else on itself.
                type: string
              attempt:
                description: Attempt counts the runs of that digest that came just
                  before this one.
                format: int32
                type: integer
              backupID:
                description: BackupID is that of the set which it restores.
                type: string
              cluster:
                description: Cluster names the TalosCluster.
                maxLength: 49
                type: string
              delegated:
                description: Delegated is set if Cluster API takes the steps, and
                  there is no executor.
                type: boolean
              digest:
                default: ""
                description: |-
                  Digest stands for the spec, patches, values and secrets that were planned with.
                  The run is cancelled when they change. It is empty for a run that takes them as they are.
                maxLength: 71
                type: string
              exact:
                description: |-
                  Exact keeps the run to the steps that are listed. Any run keeps to them
                  where it forms a cluster or destroys data.
                type: boolean
              needs:
                description: Needs is what its executor must be able to do.
                properties:
                  actions:
                    description: Actions are kinds of step.
                    items:
                      type: string
                    type: array
                  talosMinors:
                    description: TalosMinors are releases, such as v1.12.
                    items:
                      type: string
                    type: array
                type: object
              operation:
                description: Operation is what the run is for.
                enum:
                - apply
                - upgrade
                - patch
                - scale-up
                - decommission
                - reboot
                - drain
                - uncordon
                - rollback
                - replace
                - forget
                - snapshot
                - backup
                - backup-configs
                - defragment
                - restore
                - restore-configs
                - rotate
                - reset
                - install-pack
                - remove-pack
                type: string
              origin:
                description: Origin is the request behind it.
                properties:
                  by:
                    description: By is the field manager that last wrote that spec,
                      such as kustomize-controller.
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
              pack:
                description: Pack is set for a run that installs or removes one.
                properties:
                  clusterPack:
                    description: ClusterPack names the version to install.
                    type: string
                  delete:
                    description: Delete is set for a removal that does not keep the
                      objects.
                    type: boolean
                  digest:
                    description: Digest is that of its artifact.
                    type: string
                  firstCNI:
                    description: FirstCNI is set if the cluster has no pod network
                      without it, so that it waits for no window and no RBACProfile.
                    type: boolean
                  name:
                    description: Name is shared by all versions of the pack.
                    type: string
                  profiles:
                    description: Profiles stands for those that the cluster had when
                      the run was made, if it has an RBACPolicy.
                    type: string
                  queue:
                    description: Queue names the Kueue LocalQueue of its Job.
                    type: string
                  timeout:
                    description: Timeout is how long the objects have to become healthy.
                    type: string
                required:
                - name
                - timeout
                type: object
              stepCount:
                description: StepCount is how many steps the plan has.
                format: int32
                type: integer
              steps:
                description: |-
                  Steps are in an order in which they could run. Of a very large plan, only the
                  first are listed, and all that form a cluster or destroy data.
                items:
                  description: RunStep is one step of a plan. It holds no secret.
                  properties:
                    action:
                      description: Action is the kind of step.
                      type: string
                    cost:
                      description: Cost is none, restart, reboot or data-loss.
                      type: string
                    diff:
                      description: Diff is the first lines of its change of config,
                        redacted.
                      items:
                        type: string
                      type: array
                    disk:
                      description: Disk is the one that Talos is installed on.
                      type: string
                    id:
                      description: ID is the same in every plan that holds this step.
                      type: string
                    macs:
                      description: MACs are that machine's too.
                      items:
                        type: string
                      type: array
                    node:
                      description: Node is empty for a step about the whole cluster.
                      type: string
                    reason:
                      description: Reason says why it is needed.
                      type: string
                    resumed:
                      description: Resumed is set if an earlier run began it.
                      type: boolean
                    uuid:
                      description: UUID is that of the only machine that it may touch.
                      type: string
                    warnings:
                      description: Warnings are what to know before approving.
                      items:
                        type: string
                      type: array
                    wipes:
                      description: Wipes lists the nodes or the further disks that
                        it erases.
                      items:
                        type: string
                      type: array
                  required:
                  - action
                  - cost
                  - id
                  type: object
                type: array
              store:
                description: Store is where that set is kept.
                type: string
              summary:
                description: Summary says in one line what it does.
                type: string
              talosVersion:
                description: TalosVersion is the one that the cluster's spec asked
                  for.
                type: string
            required:
            - cluster
            - operation
            type: object
            x-kubernetes-validations:
            - message: a run's spec cannot change
              rule: self.digest == oldSelf.digest && self.cluster == oldSelf.cluster
                && self.operation == oldSelf.operation
          status:
            description: Status is what the operator last saw.
            properties:
              approvedBy:
                description: ApprovedBy is the user that the approval names, or else
                  the field manager that wrote it.
                type: string
              backupID:
                description: BackupID is that of the set which it has written.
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
              done:
                description: Done counts the steps that are complete.
                format: int32
                type: integer
              executor:
                description: Executor is what runs it, as that has declared itself.
                properties:
                  actions:
                    description: Actions are kinds of step.
                    items:
                      type: string
                    type: array
                  image:
                    description: Image is empty for the manager itself.
                    type: string
                  talosMinors:
                    description: TalosMinors are releases, such as v1.12.
                    items:
                      type: string
                    type: array
                  version:
                    description: Version is that of its lemnosd.
                    type: string
                type: object
              finishedAt:
                description: FinishedAt is when it ended.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
              phase:
                description: Phase sums up the conditions.
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                - Cancelled
                type: string
              progressedAt:
                description: ProgressedAt is when it last left the queue, or completed
                  a step.
                format: date-time
                type: string
              startedAt:
                description: StartedAt is when it left the queue.
                format: date-time
                type: string
              steps:
                description: Steps are those that have begun, of a very large plan
                  the latest.
                items:
                  description: StepResult is where one step stands.
                  properties:
                    action:
                      description: Action is the kind of step.
                      type: string
                    id:
                      description: ID is that of the step.
                      type: string
                    message:
                      description: Message says what it does, waits for, achieved
                        or failed on.
                      type: string
                    node:
                      description: Node is empty for a step about the whole cluster.
                      type: string
                    state:
                      description: State is running, done, failed or stopped.
                      type: string
                  required:
                  - action
                  - id
                  - state
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
