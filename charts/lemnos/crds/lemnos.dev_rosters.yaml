---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rosters.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: Roster
    listKind: RosterList
    plural: rosters
    singular: roster
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Roster lists the counted machines of the TalosCluster of its name, which it
          outlives. Lemnos writes it before it acts, and can make it again from the
          backends. It holds no secret.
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
          machines:
            description: Machines are by pool and number, the control planes first.
            items:
              description: RosterMachine is one counted machine, from before it is
                made until it is gone.
              properties:
                address:
                  description: Address is where its Talos API is.
                  type: string
                config:
                  description: Config is the hash of the config in its user data,
                    if it has any.
                  type: string
                discarded:
                  description: Discarded is set before its backend is asked to delete
                    it. There is no way back.
                  type: boolean
                host:
                  description: Host names its Host, if it is one.
                  type: string
                joined:
                  description: Joined is set once the cluster's journal has it as
                    a member.
                  type: boolean
                leaving:
                  description: Leaving says why it is on its way out of the cluster.
                  enum:
                  - ScaledDown
                  - PoolDeleted
                  - Autoscaler
                  - Replaced
                  - Unhealthy
                  - Lost
                  type: string
                mac:
                  description: MAC, or else UUID, is that of the only machine that
                    may be sent its config.
                  type: string
                name:
                  description: Name is its hostname, and its name at its backend.
                  type: string
                pool:
                  description: Pool is controlplane for a control plane.
                  type: string
                problem:
                  description: Problem says why it could not be made, started or deleted.
                  properties:
                    message:
                      description: Message says what to do.
                      type: string
                    reason:
                      description: Reason is one word, such as NoCapacity or QuotaExceeded.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                providerID:
                  description: ProviderID is what its Node is known by.
                  type: string
                requestedAt:
                  description: RequestedAt is set before its backend is asked for
                    it. From then on it may exist.
                  format: date-time
                  type: string
                revision:
                  description: Revision is a digest of the machineTemplate that it
                    was made from.
                  type: string
                schematicID:
                  description: SchematicID is that of the same image.
                  type: string
                site:
                  description: Site is the ID of one.
                  type: string
                started:
                  description: Started is set once it may have run, and so may hold
                    data.
                  type: boolean
                state:
                  description: State is what its backend last said. It is empty until
                    that has the machine.
                  enum:
                  - Creating
                  - Running
                  - Stopped
                  - Deleting
                  - Gone
                  type: string
                talosVersion:
                  description: TalosVersion is what it was made with, or last given.
                  type: string
                unreadySince:
                  description: UnreadySince is set while its Node is seen not to be
                    Ready after that.
                  format: date-time
                  type: string
                uuid:
                  description: UUID stands in for MAC.
                  type: string
                worked:
                  description: Worked is set once its Node has been Ready.
                  type: boolean
              required:
              - name
              - pool
              - site
              type: object
            type: array
          metadata:
            type: object
          pools:
            description: Pools are the counted ones, the control planes among them.
            items:
              description: RosterPool is a counted pool's size.
              properties:
                autoscaling:
                  description: Autoscaling is as in the pool's spec.
                  properties:
                    max:
                      description: Max is at most 1,000.
                      format: int32
                      maximum: 1000
                      minimum: 1
                      type: integer
                    min:
                      description: Min may be 0.
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - max
                  - min
                  type: object
                  x-kubernetes-validations:
                  - message: min must not be more than max
                    rule: self.min <= self.max
                name:
                  description: Name is controlplane for the control planes.
                  type: string
                problem:
                  description: Problem says why it makes or replaces no machine.
                  properties:
                    message:
                      description: Message says what to do.
                      type: string
                    reason:
                      description: Reason is one word, such as NoCapacity or QuotaExceeded.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                size:
                  description: Size is how many machines it should have. With autoscaling,
                    the autoscaler sets it.
                  format: int32
                  type: integer
                template:
                  description: Template is what a new Node of an autoscaled pool would
                    be like, once that is known.
                  properties:
                    arch:
                      description: Arch is amd64 or arm64.
                      type: string
                    cpus:
                      description: CPUs counts its threads.
                      format: int32
                      type: integer
                    diskGiB:
                      description: DiskGiB is its system disk.
                      format: int64
                      type: integer
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels are the pool's.
                      type: object
                    memoryMiB:
                      description: MemoryMiB is all its memory.
                      format: int64
                      type: integer
                    revision:
                      description: Revision is that of the machineTemplate which the
                        capacity is for.
                      type: string
                    taints:
                      additionalProperties:
                        type: string
                      description: Taints are too, each as "value:Effect" or "Effect".
                      type: object
                  required:
                  - arch
                  - cpus
                  - diskGiB
                  - memoryMiB
                  - revision
                  type: object
              required:
              - name
              - size
              type: object
            type: array
          sites:
            description: Sites are where the cluster has machines, or is to have them.
            items:
              description: Site is the inventory of Hosts, or one account of a Location.
              properties:
                id:
                  description: ID is a digest of what tells it from others.
                  type: string
                owner:
                  description: Owner is the mark that the cluster's VMs have there.
                  type: string
                problem:
                  description: Problem says why it cannot be listed now.
                  properties:
                    message:
                      description: Message says what to do.
                      type: string
                    reason:
                      description: Reason is one word, such as NoCapacity or QuotaExceeded.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                source:
                  description: Source leads there, also once no pool does.
                  properties:
                    azure:
                      description: Azure makes virtual machines in Azure.
                      properties:
                        account:
                          description: Account is a subscription of your own, in place
                            of the Location's.
                          properties:
                            images:
                              description: Images are the Talos images that have been
                                uploaded to the account.
                              items:
                                description: CloudImage is one image of the Image
                                  Factory, in a cloud.
                                properties:
                                  arch:
                                    description: Arch is amd64, the default, or arm64.
                                    enum:
                                    - amd64
                                    - arm64
                                    type: string
                                  id:
                                    description: ID is a Hetzner snapshot's number,
                                      or an Azure image's resource ID.
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                  schematicID:
                                    description: SchematicID defaults to that of the
                                      image without extensions.
                                    pattern: ^[0-9a-f]{64}$
                                    type: string
                                  talosVersion:
                                    description: TalosVersion is a release, such as
                                      v1.12.6.
                                    maxLength: 64
                                    pattern: ^v?[0-9]+[.][0-9]+[.][0-9]+(-[-.0-9A-Za-z]+)?$
                                    type: string
                                required:
                                - id
                                - talosVersion
                                type: object
                              maxItems: 256
                              type: array
                            region:
                              description: Region is what Azure calls a location,
                                such as westeurope.
                              pattern: ^[a-z][a-z0-9]{0,63}$
                              type: string
                            resourceGroup:
                              description: ResourceGroup holds the machines.
                              maxLength: 90
                              pattern: ^[-_.()A-Za-z0-9]*[-_()A-Za-z0-9]$
                              type: string
                            secretRef:
                              description: |-
                                SecretRef has the credentials. A Location's is in the manager's namespace, and a
                                pool's in its own. For Hetzner the entry is token. For Azure they are tenantID,
                                clientID and clientSecret.
                              properties:
                                name:
                                  description: Name is that of the object.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                            subnetID:
                              description: SubnetID is the resource ID of the subnet.
                                Machines get no public address.
                              maxLength: 1024
                              pattern: ^/subscriptions/
                              type: string
                            subscription:
                              description: Subscription is its ID.
                              maxLength: 36
                              pattern: ^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$
                              type: string
                          required:
                          - region
                          - resourceGroup
                          - secretRef
                          - subnetID
                          - subscription
                          type: object
                        diskSize:
                          description: DiskSize is that of the system disk. The default
                            is 32Gi.
                          pattern: ^[1-9][0-9]{0,3}Gi$
                          type: string
                        location:
                          description: Location names one for this backend that is
                            open to the cluster's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                        size:
                          description: Size is a name, such as Standard_D4s_v5.
                          pattern: ^[A-Za-z][-_A-Za-z0-9]{0,63}$
                          type: string
                        zone:
                          description: Zone is an availability zone of the region,
                            such as "1".
                          pattern: ^[1-9]$
                          type: string
                      required:
                      - location
                      - size
                      type: object
                    hetzner:
                      description: Hetzner makes servers in Hetzner Cloud.
                      properties:
                        account:
                          description: Account is a project of your own, in place
                            of the Location's.
                          properties:
                            firewallIDs:
                              description: FirewallIDs apply to every server.
                              items:
                                format: int64
                                type: integer
                              maxItems: 5
                              type: array
                            images:
                              description: Images are the Talos images that have been
                                uploaded to the account.
                              items:
                                description: CloudImage is one image of the Image
                                  Factory, in a cloud.
                                properties:
                                  arch:
                                    description: Arch is amd64, the default, or arm64.
                                    enum:
                                    - amd64
                                    - arm64
                                    type: string
                                  id:
                                    description: ID is a Hetzner snapshot's number,
                                      or an Azure image's resource ID.
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                  schematicID:
                                    description: SchematicID defaults to that of the
                                      image without extensions.
                                    pattern: ^[0-9a-f]{64}$
                                    type: string
                                  talosVersion:
                                    description: TalosVersion is a release, such as
                                      v1.12.6.
                                    maxLength: 64
                                    pattern: ^v?[0-9]+[.][0-9]+[.][0-9]+(-[-.0-9A-Za-z]+)?$
                                    type: string
                                required:
                                - id
                                - talosVersion
                                type: object
                              maxItems: 256
                              type: array
                            networkID:
                              description: NetworkID is a private network. With one,
                                servers are reached at their address in it.
                              format: int64
                              minimum: 1
                              type: integer
                            private:
                              description: Private gives servers no public address.
                                It takes a network.
                              type: boolean
                            region:
                              description: Region is what Hetzner calls a location,
                                such as fsn1.
                              pattern: ^[a-z][-a-z0-9]{0,31}$
                              type: string
                            secretRef:
                              description: |-
                                SecretRef has the credentials. A Location's is in the manager's namespace, and a
                                pool's in its own. For Hetzner the entry is token. For Azure they are tenantID,
                                clientID and clientSecret.
                              properties:
                                name:
                                  description: Name is that of the object.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - name
                              type: object
                          required:
                          - region
                          - secretRef
                          type: object
                          x-kubernetes-validations:
                          - message: private takes a networkID
                            rule: '!has(self.private) || !self.private || has(self.networkID)'
                        location:
                          description: Location names one for this backend that is
                            open to the cluster's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                        serverType:
                          description: ServerType is a name, such as cx33.
                          pattern: ^[a-z][-a-z0-9]{0,31}$
                          type: string
                      required:
                      - location
                      - serverType
                      type: object
                    hosts:
                      description: Hosts takes machines from the inventory of Hosts.
                      properties:
                        selector:
                          description: Selector picks Hosts by label. By default any
                            will do.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    kubevirt:
                      description: KubeVirt makes VirtualMachines in the management
                        cluster.
                      properties:
                        blockSize:
                          description: BlockSize is what that disk shows the guest.
                            The default is KubeVirt's.
                          properties:
                            logical:
                              description: Logical must be 512 for the usual Talos
                                images.
                              enum:
                              - 512
                              - 4096
                              format: int32
                              type: integer
                            physical:
                              description: Physical is 4096 on 4K-native storage.
                              enum:
                              - 512
                              - 4096
                              format: int32
                              type: integer
                          required:
                          - logical
                          - physical
                          type: object
                          x-kubernetes-validations:
                          - message: logical must not be more than physical
                            rule: self.logical <= self.physical
                        cpus:
                          description: CPUs counts its cores.
                          format: int32
                          maximum: 1024
                          minimum: 1
                          type: integer
                        diskSize:
                          description: DiskSize is that of the system disk. The default
                            is 20Gi.
                          pattern: ^[1-9][0-9]{0,4}(Gi|Ti)$
                          type: string
                        instanceType:
                          description: InstanceType names a VirtualMachineClusterInstancetype,
                            such as u1.large.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                        location:
                          description: Location names one for this backend that is
                            open to the cluster's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                        memory:
                          description: Memory is a size, such as 4Gi.
                          pattern: ^[1-9][0-9]{0,6}(Mi|Gi|Ti)$
                          type: string
                        scheduling:
                          description: Scheduling places the VirtualMachines among
                            the management cluster's Nodes.
                          properties:
                            nodeSelector:
                              additionalProperties:
                                type: string
                              description: NodeSelector adds to the Location's, which
                                wins.
                              maxProperties: 32
                              type: object
                            spreadBy:
                              description: |-
                                SpreadBy are the labels of Nodes, such as kubernetes.io/hostname, over whose
                                values a pool's machines are spread where that is possible.
                              items:
                                maxLength: 316
                                minLength: 1
                                type: string
                              maxItems: 8
                              type: array
                            tolerations:
                              description: Tolerations are the keys of taints to tolerate.
                                The Location must list each.
                              items:
                                maxLength: 316
                                minLength: 1
                                type: string
                              maxItems: 32
                              type: array
                          type: object
                      required:
                      - location
                      type: object
                      x-kubernetes-validations:
                      - message: set instanceType, or cpus and memory
                        rule: 'has(self.instanceType) ? !has(self.cpus) && !has(self.memory)
                          : has(self.cpus) && has(self.memory)'
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of hosts, kubevirt, hetzner and azure
                    rule: '[has(self.hosts), has(self.kubevirt), has(self.hetzner),
                      has(self.azure)].exists_one(set, set)'
                surveyed:
                  description: Surveyed is set once its machines have been listed.
                    Until then none is made there.
                  type: boolean
              required:
              - id
              - source
              type: object
            maxItems: 4096
            type: array
        type: object
    served: true
    storage: true
