---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: talosmachineconfigbackups.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: TalosMachineConfigBackup
    listKind: TalosMachineConfigBackupList
    plural: talosmachineconfigbackups
    shortNames:
    - mcb
    singular: talosmachineconfigbackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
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
          TalosMachineConfigBackup stores every node's machine config, and the cluster's
          secrets, once.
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
              ageRecipients:
                description: AgeRecipients are the age public keys that can open a
                  backup.
                items:
                  maxLength: 4096
                  type: string
                maxItems: 32
                type: array
              cluster:
                description: Cluster names a TalosCluster in the same namespace.
                maxLength: 49
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              encryption:
                description: |-
                  Encryption is age, the default, or none. With none, whoever can read the
                  store has the cluster's secrets.
                enum:
                - age
                - none
                type: string
              retention:
                description: Retention removes old backups after each new one. The
                  default keeps all.
                properties:
                  count:
                    description: Count is how many backups to keep. The default, 0,
                      is no limit.
                    format: int32
                    maximum: 100000
                    minimum: 0
                    type: integer
                  maxAge:
                    description: |-
                      MaxAge is how long to keep a backup, such as "36h" or "30d". The default is
                      no limit.
                    maxLength: 32
                    type: string
                type: object
              s3:
                description: |-
                  S3 says how to reach a bucket. The command line takes its credentials from
                  the usual AWS sources.
                properties:
                  caFile:
                    description: |-
                      CAFile holds PEM certificates to trust besides the system's, and is
                      relative to the cluster file. Defaults to AWS_CA_BUNDLE.
                    maxLength: 4096
                    type: string
                    x-kubernetes-validations:
                    - message: the operator reads no file; put the CA in the entry
                        ca.crt of secretRef
                      rule: "false"
                  endpoint:
                    description: Endpoint is the server's URL. Defaults to AWS_ENDPOINT_URL_S3,
                      and then to AWS.
                    maxLength: 2048
                    type: string
                  pathStyle:
                    description: |-
                      PathStyle puts the bucket in the URL's path if true, and in its host name
                      if false. The default is the host name for AWS and the path for most others.
                    type: boolean
                  region:
                    description: Region defaults to AWS_REGION, and then to what the
                      server says.
                    maxLength: 63
                    type: string
                  secretRef:
                    description: |-
                      SecretRef gives the operator AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and,
                      if need be, ca.crt. The command line ignores it.
                    properties:
                      name:
                        description: Name is that of the object.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                type: object
              store:
                description: |-
                  Store is "s3://BUCKET/PREFIX", or a directory relative to the cluster file.
                  Several clusters can share one.
                maxLength: 4096
                type: string
              volume:
                description: Volume keeps backups in the management cluster, and so
                  is not durable.
                properties:
                  claimName:
                    description: ClaimName names a PersistentVolumeClaim in the cluster's
                      tenant namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - claimName
                type: object
            required:
            - cluster
            type: object
            x-kubernetes-validations:
            - message: a request's spec cannot change; make another, with a new name
              rule: self == oldSelf
            - message: set store or volume, not both
              rule: '!(has(self.store) && has(self.volume))'
            - message: s3 goes with store
              rule: '!has(self.s3) || has(self.store)'
            - message: 'set ageRecipients or encryption: none, not both'
              rule: '!(has(self.ageRecipients) && size(self.ageRecipients) > 0 &&
                has(self.encryption) && self.encryption == ''none'')'
            - message: 'the operator writes to no directory: store must be s3://BUCKET/PREFIX,
                with credentials in s3.secretRef'
              rule: '!has(self.store) || (self.store.startsWith(''s3://'') || self.store.contains(''{{''))
                && has(self.s3) && has(self.s3.secretRef)'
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
