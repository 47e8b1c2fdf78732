---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: locations.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: Location
    listKind: LocationList
    plural: locations
    singular: location
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.backend
      name: Backend
      type: string
    - jsonPath: .status.machines
      name: Machines
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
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
          Location is a place where VMs are made, and who may have them. Administrators own
          it. A pool names it, and never sees its credentials.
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
              azure:
                description: Azure is Microsoft Azure.
                properties:
                  account:
                    description: Account is the subscription. Without one, each pool
                      must bring its own.
                    properties:
                      images:
                        description: Images are the Talos images that have been uploaded
                          to the account.
                        items:
                          description: CloudImage is one image of the Image Factory,
                            in a cloud.
                          properties:
                            arch:
                              description: Arch is amd64, the default, or arm64.
                              enum:
                              - amd64
                              - arm64
                              type: string
                            id:
                              description: ID is a Hetzner snapshot's number, or an
                                Azure image's resource ID.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            schematicID:
                              description: SchematicID defaults to that of the image
                                without extensions.
                              pattern: ^[0-9a-f]{64}$
                              type: string
                            talosVersion:
                              description: TalosVersion is a release, such as v1.12.6.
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
                        description: Region is what Azure calls a location, such as
                          westeurope.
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
                        description: SubnetID is the resource ID of the subnet. Machines
                          get no public address.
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
                    x-kubernetes-validations:
                    - message: the subscription and the resource group cannot change;
                        make another Location
                      rule: self.subscription == oldSelf.subscription && self.resourceGroup
                        == oldSelf.resourceGroup
                  authority:
                    description: Authority issues the tokens, by default https://login.microsoftonline.com.
                      No pool can set it.
                    maxLength: 2048
                    pattern: ^https://
                    type: string
                  ca:
                    description: CA is PEM certificates to trust in place of the system's.
                    maxLength: 65536
                    type: string
                  endpoint:
                    description: Endpoint is the resource manager, by default https://management.azure.com.
                      No pool can set it.
                    maxLength: 2048
                    pattern: ^https://
                    type: string
                type: object
                x-kubernetes-validations:
                - message: the account cannot be taken away; make another Location
                  rule: has(self.account) || !has(oldSelf.account)
              hetzner:
                description: Hetzner is Hetzner Cloud.
                properties:
                  account:
                    description: Account is the project. Without one, each pool must
                      bring its own.
                    properties:
                      firewallIDs:
                        description: FirewallIDs apply to every server.
                        items:
                          format: int64
                          type: integer
                        maxItems: 5
                        type: array
                      images:
                        description: Images are the Talos images that have been uploaded
                          to the account.
                        items:
                          description: CloudImage is one image of the Image Factory,
                            in a cloud.
                          properties:
                            arch:
                              description: Arch is amd64, the default, or arm64.
                              enum:
                              - amd64
                              - arm64
                              type: string
                            id:
                              description: ID is a Hetzner snapshot's number, or an
                                Azure image's resource ID.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            schematicID:
                              description: SchematicID defaults to that of the image
                                without extensions.
                              pattern: ^[0-9a-f]{64}$
                              type: string
                            talosVersion:
                              description: TalosVersion is a release, such as v1.12.6.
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
                        description: NetworkID is a private network. With one, servers
                          are reached at their address in it.
                        format: int64
                        minimum: 1
                        type: integer
                      private:
                        description: Private gives servers no public address. It takes
                          a network.
                        type: boolean
                      region:
                        description: Region is what Hetzner calls a location, such
                          as fsn1.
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
                  ca:
                    description: CA is PEM certificates to trust in place of the system's.
                    maxLength: 65536
                    type: string
                  endpoint:
                    description: Endpoint defaults to https://api.hetzner.cloud/v1.
                      No pool can set it.
                    maxLength: 2048
                    pattern: ^https://
                    type: string
                type: object
              kubevirt:
                description: KubeVirt is the management cluster's.
                properties:
                  network:
                    description: |-
                      Network is a NetworkAttachmentDefinition, as NAMESPACE/NAME, to use in place of
                      the pod network, where an address does not outlast a restart.
                    maxLength: 317
                    pattern: ^[a-z0-9][-a-z0-9]*/[a-z0-9][-.a-z0-9]*$
                    type: string
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: NodeSelector holds for every VirtualMachine.
                    maxProperties: 32
                    type: object
                  storageClass:
                    description: StorageClass holds the disks. The default is the
                      management cluster's.
                    maxLength: 253
                    type: string
                  tolerable:
                    description: Tolerable are the keys of the taints that a pool
                      may tolerate.
                    items:
                      maxLength: 316
                      type: string
                    maxItems: 32
                    type: array
                type: object
              limits:
                description: Limits hold for all machines but those in tenants' own
                  accounts.
                properties:
                  machines:
                    description: Machines counts those of all namespaces.
                    format: int32
                    minimum: 0
                    type: integer
                  machinesPerNamespace:
                    description: MachinesPerNamespace counts those of each.
                    format: int32
                    minimum: 0
                    type: integer
                  types:
                    description: |-
                      Types are server types, sizes or instance types. With them, a VirtualMachine
                      must have an instance type.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 256
                    minItems: 1
                    type: array
                type: object
              namespaces:
                description: Namespaces are those whose clusters may make machines
                  here. "*" stands for all.
                items:
                  maxLength: 63
                  type: string
                maxItems: 256
                type: array
            required:
            - namespaces
            type: object
            x-kubernetes-validations:
            - message: set exactly one of kubevirt, hetzner and azure
              rule: '[has(self.kubevirt), has(self.hetzner), has(self.azure)].exists_one(set,
                set)'
            - message: the backend cannot change; make another Location
              rule: has(self.kubevirt) == has(oldSelf.kubevirt) && has(self.hetzner)
                == has(oldSelf.hetzner)
          status:
            default:
              observedGeneration: -1
            description: Status is what the operator last saw.
            properties:
              backend:
                description: Backend is kubevirt, hetzner or azure.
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
              machines:
                description: Machines counts those that its limits apply to.
                format: int32
                type: integer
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
        - message: metadata.name has at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
