---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: talosetcdbackupschedules.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: TalosEtcdBackupSchedule
    listKind: TalosEtcdBackupScheduleList
    plural: talosetcdbackupschedules
    shortNames:
    - etcdbs
    singular: talosetcdbackupschedule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster
      name: Cluster
      type: string
    - jsonPath: .spec.suspend
      name: Suspend
      type: boolean
    - jsonPath: .status.lastSuccessTime
      name: Last success
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: TalosEtcdBackupSchedule creates an EtcdMaintenance for each backup,
          and prunes them.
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
              contents:
                description: |-
                  Contents is snapshot, the default, or everything, which adds the machine
                  configs and the cluster's secrets.
                enum:
                - snapshot
                - everything
                type: string
              cron:
                description: Cron has five fields, such as "0 */6 * * *".
                maxLength: 256
                minLength: 1
                type: string
              encryption:
                description: |-
                  Encryption is age, the default, or none. With none, whoever can read the
                  store has the cluster's secrets.
                enum:
                - age
                - none
                type: string
              interval:
                description: Interval is the time from one backup to the next, such
                  as "6h". The first is made at once.
                maxLength: 32
                minLength: 1
                type: string
              keepRequests:
                description: KeepRequests is how many of its requests stay once they
                  have ended. The default is 3.
                format: int32
                maximum: 100
                minimum: 1
                type: integer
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
              suspend:
                description: Suspend starts no more backups. One that has begun goes
                  on.
                type: boolean
              timeZone:
                description: TimeZone is an IANA name, such as Europe/Berlin. The
                  default is UTC.
                maxLength: 64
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
            - message: set cron or interval
              rule: has(self.cron) != has(self.interval)
            - message: timeZone goes with cron
              rule: '!has(self.timeZone) || has(self.cron)'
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
              active:
                description: Active names its request that has not ended, if there
                  is one.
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
              lastBackup:
                description: LastBackup is the set which that one wrote.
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
              lastScheduleTime:
                description: LastScheduleTime is when it last created a request.
                format: date-time
                type: string
              lastSuccessTime:
                description: LastSuccessTime is when a backup last succeeded.
                format: date-time
                type: string
              nextScheduleTime:
                description: NextScheduleTime is when the next is due.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name begins the names of its requests, so it has at most
            52 characters
          rule: size(self.metadata.name) <= 52
    served: true
    storage: true
    subresources:
      status: {}
