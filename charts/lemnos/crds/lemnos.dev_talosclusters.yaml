---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: talosclusters.lemnos.dev
spec:
  group: lemnos.dev
  names:
    categories:
    - lemnos
    kind: TalosCluster
    listKind: TalosClusterList
    plural: talosclusters
    shortNames:
    - tc
    singular: taloscluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.machineCount
      name: Machines
      type: integer
    - jsonPath: .status.talosVersion
      name: Talos
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Kubernetes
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
          TalosCluster describes a Talos Linux Kubernetes cluster: its versions, its
          machines and their configuration.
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
            description: Spec is the cluster as it should be.
            properties:
              allow:
                description: |-
                  Allow lists standing consents, each as for --allow: WHAT or WHAT=NODE.
                  Under the operator, no entry stands in for the approval of a run.
                items:
                  maxLength: 300
                  pattern: ^(new-cluster|(wipe|downgrade|drop-extension|rename|overwrite-drift|retry)(=.+)?)$
                  type: string
                maxItems: 256
                type: array
              annotations:
                additionalProperties:
                  type: string
                description: |-
                  Annotations are set on the Kubernetes Node. They need Talos 1.8. A change
                  needs no reboot.
                maxProperties: 128
                type: object
              apiServerCertSANs:
                description: |-
                  APIServerCertSANs are further names and addresses for the certificate of
                  the Kubernetes API. A change needs no reboot.
                items:
                  maxLength: 253
                  type: string
                maxItems: 128
                type: array
              backup:
                description: Backup says where backups go, who can read them and how
                  long they are kept.
                properties:
                  ageRecipients:
                    description: AgeRecipients are the age public keys that can open
                      a backup.
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 32
                    type: array
                  encryption:
                    description: |-
                      Encryption is age, the default, or none. With none, whoever can read the
                      store has the cluster's secrets.
                    enum:
                    - age
                    - none
                    type: string
                  retention:
                    description: Retention removes old backups after each new one.
                      The default keeps all.
                    properties:
                      count:
                        description: Count is how many backups to keep. The default,
                          0, is no limit.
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
                        description: Region defaults to AWS_REGION, and then to what
                          the server says.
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
                type: object
                x-kubernetes-validations:
                - message: 'set ageRecipients or encryption: none, not both'
                  rule: '!(has(self.ageRecipients) && size(self.ageRecipients) > 0
                    && has(self.encryption) && self.encryption == ''none'')'
                - message: 'the operator writes to no directory: store must be s3://BUCKET/PREFIX,
                    with credentials in s3.secretRef'
                  rule: '!has(self.store) || (self.store.startsWith(''s3://'') ||
                    self.store.contains(''{{'')) && has(self.s3) && has(self.s3.secretRef)'
              caFingerprint:
                description: |-
                  CAFingerprint pins the Talos CA, as "sha256:" and the hex digest of its
                  certificate, so that another cluster's secrets are refused.
                maxLength: 71
                pattern: ^sha256:[0-9a-fA-F]{64}$
                type: string
              capi:
                description: CAPI has Cluster API make and replace the cluster's machines.
                properties:
                  enabled:
                    description: |-
                      Enabled cannot change. With it, each change to a machine replaces that
                      machine, and wipes its Host.
                    type: boolean
                  failureDomains:
                    description: |-
                      FailureDomains are values of the Hosts' label topology.kubernetes.io/zone, over
                      which new control planes are spread.
                    items:
                      maxLength: 63
                      minLength: 1
                      type: string
                    maxItems: 100
                    type: array
                    x-kubernetes-list-type: set
                type: object
              certSANs:
                description: |-
                  CertSANs are further names and addresses for the certificate of the Talos
                  API. A change needs no reboot.
                items:
                  maxLength: 253
                  type: string
                maxItems: 128
                type: array
              clusterEndpoint:
                description: |-
                  ClusterEndpoint is the URL of the Kubernetes API: a VIP, a load balancer
                  or a control plane. A bare host means https and port 6443. It is also the
                  issuer of service account tokens, so a running cluster cannot change it.
                  It is required unless the control plane is hosted or external, and then
                  defaults to the address of that.
                maxLength: 300
                type: string
                x-kubernetes-validations:
                - message: clusterEndpoint must be a host or an https URL
                  rule: self != '' && (!self.contains('://') || self.startsWith('https://')
                    || self.contains('{{'))
              clusterName:
                description: |-
                  ClusterName is the name in machine configs and credentials. Defaults to
                  metadata.name. A change needs no reboot.
                maxLength: 253
                type: string
              cni:
                description: |-
                  CNI is the pod network. Talos installs flannel, the default. With cilium
                  or none it installs nothing, and Nodes are not Ready until a CNI arrives.
                  With cilium, the machines also get its kernel settings.
                  A running cluster cannot change between flannel and the others.
                enum:
                - flannel
                - cilium
                - none
                type: string
              cniPack:
                description: CNIPack is the pack that brings the pod network, with
                  the cni cilium or none.
                properties:
                  digest:
                    description: Digest pins that artifact.
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  name:
                    description: Name is that of the ClusterPack which the operator
                      delivers.
                    maxLength: 253
                    type: string
                  path:
                    description: Path is the folder of the artifact that `lemnos apply`
                      installs, relative to this file.
                    maxLength: 1024
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set name for the operator, or path and digest for the command
                    line
                  rule: has(self.name) || has(self.path)
                - message: path and digest go together
                  rule: has(self.path) == has(self.digest)
              configContract:
                description: |-
                  ConfigContract is the Talos minor, such as v1.12, whose defaults the
                  machine configs start from. Set it when the cluster is created and leave
                  it: upgrades do not need it to move, and moving it changes every config,
                  in fields that need a reboot.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: configContract must be a Talos minor, such as v1.12
                  rule: self.matches('^v?[0-9]+[.][0-9]+([.].+)?$|[{][{]')
              controlPlane:
                description: ControlPlane is what runs etcd and the Kubernetes API.
                properties:
                  allowScheduling:
                    description: |-
                      AllowScheduling lets workloads run on the control planes. A change needs
                      no reboot.
                    type: boolean
                  annotations:
                    additionalProperties:
                      type: string
                    description: |-
                      Annotations are set on the Kubernetes Node. They need Talos 1.8. A change
                      needs no reboot.
                    maxProperties: 128
                    type: object
                  certSANs:
                    description: |-
                      CertSANs are further names and addresses for the certificate of the Talos
                      API. A change needs no reboot.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 128
                    type: array
                  external:
                    description: |-
                      External joins the workers to a control plane that exists. Only the
                      operator can apply such a cluster.
                    properties:
                      kubeconfigSecretRef:
                        description: |-
                          KubeconfigSecretRef has an administrator's kubeconfig, with its CA and a certificate
                          or a token in it. Its key defaults to value.
                        properties:
                          key:
                            description: Key is that of the entry.
                            maxLength: 253
                            type: string
                          name:
                            description: Name is that of the object.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      signer:
                        description: |-
                          Signer says who runs the signer of the workers' certificates. With daemonset, the
                          default, Lemnos does, on the control plane's Nodes. With manual you do, from
                          the Secret kube-system/lemnos-signer.
                        enum:
                        - daemonset
                        - manual
                        type: string
                    required:
                    - kubeconfigSecretRef
                    type: object
                  hardeningProfiles:
                    description: |-
                      HardeningProfiles names HardeningProfiles, which apply before any patch. Like
                      patches, they add to those of the outer layers.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 16
                    type: array
                  hosted:
                    description: Hosted has Kamaji run the control plane. Only the
                      operator can apply such a cluster.
                    properties:
                      address:
                        description: Address is the one to ask the load balancer for.
                          A running cluster cannot change it.
                        maxLength: 45
                        type: string
                        x-kubernetes-validations:
                        - message: address must be an IP address
                          rule: isIP(self)
                      dataStore:
                        description: |-
                          DataStore names one of Kamaji's, and defaults to Kamaji's own default. It is
                          read only when the control plane is created.
                        maxLength: 253
                        type: string
                      konnectivity:
                        description: Konnectivity has the API server reach pods and
                          kubelets through a tunnel that the workers open.
                        type: boolean
                      replicas:
                        description: Replicas is how many pods it has. The default
                          is 2.
                        format: int32
                        maximum: 15
                        minimum: 1
                        type: integer
                      serviceAnnotations:
                        additionalProperties:
                          type: string
                        description: ServiceAnnotations are for the load balancer.
                        maxProperties: 32
                        type: object
                      serviceType:
                        description: |-
                          ServiceType is LoadBalancer, the default, or ClusterIP for workers that are on
                          the management cluster's own network. A running cluster cannot change it.
                        enum:
                        - LoadBalancer
                        - ClusterIP
                        type: string
                    type: object
                  image:
                    description: |-
                      Image says which Talos image to install. Defaults to the Image Factory's
                      image without extensions. Changing it is an upgrade, which reboots.
                    properties:
                      arch:
                        description: |-
                          Arch is amd64 or arm64. It picks the boot media, and no config depends on
                          it. Defaults to arm64 with an overlay, and else to amd64.
                        enum:
                        - amd64
                        - arm64
                        type: string
                      extensions:
                        description: |-
                          Extensions are official system extensions, such as siderolabs/iscsi-tools.
                          Their order is part of the schematic ID.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 128
                        type: array
                      factory:
                        description: |-
                          Factory is the host of an Image Factory, after http:// if it serves no
                          TLS. Defaults to factory.talos.dev.
                        maxLength: 260
                        type: string
                      installer:
                        description: |-
                          Installer is an image repository to use instead of a factory. Its tag is
                          always talosVersion.
                        maxLength: 512
                        type: string
                      kernelArgs:
                        description: KernelArgs are added to the kernel command line.
                        items:
                          maxLength: 1024
                          type: string
                        maxItems: 128
                        type: array
                      overlay:
                        description: Overlay adds support for a single-board computer.
                          {} removes an outer one.
                        properties:
                          image:
                            description: Image holds the overlay, such as siderolabs/sbc-raspberrypi.
                            maxLength: 253
                            type: string
                          name:
                            description: Name is the board, such as rpi_generic.
                            maxLength: 253
                            type: string
                          options:
                            additionalProperties:
                              type: string
                            description: Options are passed to the overlay's installer,
                              as text.
                            maxProperties: 32
                            type: object
                        type: object
                      platform:
                        description: Platform is the Talos platform, such as nocloud.
                          Defaults to metal.
                        maxLength: 63
                        type: string
                      schematic:
                        description: Schematic is a whole Image Factory schematic.
                        properties:
                          customization:
                            description: Customization is what the image adds to Talos.
                            properties:
                              bootloader:
                                description: Bootloader is dual-boot, sd-boot or grub.
                                  By default the factory chooses.
                                enum:
                                - dual-boot
                                - sd-boot
                                - grub
                                type: string
                              diskImage:
                                description: DiskImage tunes disk images.
                                properties:
                                  sectorSize:
                                    description: SectorSize is in bytes. Defaults
                                      to 512.
                                    format: int32
                                    minimum: 512
                                    type: integer
                                type: object
                              embeddedMachineConfiguration:
                                description: EmbeddedMachineConfiguration is config
                                  that is built into the image.
                                maxLength: 65536
                                type: string
                              extraKernelArgs:
                                description: ExtraKernelArgs are added to the kernel
                                  command line.
                                items:
                                  maxLength: 1024
                                  type: string
                                maxItems: 128
                                type: array
                              meta:
                                description: Meta is the initial content of the META
                                  partition.
                                items:
                                  description: MetaValue is one entry of the META
                                    partition.
                                  properties:
                                    key:
                                      description: Key is the entry's tag.
                                      format: int32
                                      maximum: 255
                                      minimum: 0
                                      type: integer
                                    value:
                                      description: Value is its content.
                                      maxLength: 65536
                                      type: string
                                  required:
                                  - key
                                  - value
                                  type: object
                                maxItems: 256
                                type: array
                              secureboot:
                                description: SecureBoot tunes Secure Boot images.
                                properties:
                                  enrollKeys:
                                    description: EnrollKeys is off, manual, if-safe
                                      or force.
                                    enum:
                                    - "off"
                                    - manual
                                    - if-safe
                                    - force
                                    type: string
                                  includeWellKnownCertificates:
                                    description: IncludeWellKnownCertificates also
                                      trusts the common UEFI certificates.
                                    type: boolean
                                type: object
                              systemExtensions:
                                description: SystemExtensions are the extensions to
                                  include.
                                properties:
                                  officialExtensions:
                                    description: OfficialExtensions are names such
                                      as siderolabs/iscsi-tools.
                                    items:
                                      maxLength: 253
                                      type: string
                                    maxItems: 128
                                    type: array
                                type: object
                            type: object
                          overlay:
                            description: Overlay adds support for a single-board computer.
                            properties:
                              image:
                                description: Image holds the overlay, such as siderolabs/sbc-raspberrypi.
                                maxLength: 253
                                type: string
                              name:
                                description: Name is the board, such as rpi_generic.
                                maxLength: 253
                                type: string
                              options:
                                additionalProperties:
                                  type: string
                                description: Options are passed to the overlay's installer,
                                  as text.
                                maxProperties: 32
                                type: object
                            type: object
                        type: object
                      schematicID:
                        description: SchematicID names a schematic that the factory
                          already has.
                        maxLength: 64
                        pattern: ^[0-9a-fA-F]{64}$
                        type: string
                      secureBoot:
                        description: |-
                          SecureBoot picks the signed image. Defaults to false. It must match how
                          the machine boots.
                        type: boolean
                    type: object
                  install:
                    description: |-
                      Install says which disk Talos is installed on, erasing it. A change does
                      not move a system that is installed.
                    properties:
                      disk:
                        description: Disk is a device path, such as /dev/sda.
                        maxLength: 256
                        type: string
                      diskSelector:
                        description: |-
                          DiskSelector picks the disk by its properties, which unlike device names
                          do not change between boots. It must match exactly one disk.
                        minProperties: 1
                        properties:
                          busPath:
                            description: BusPath is the disk's place on its bus.
                            maxLength: 256
                            type: string
                          modalias:
                            description: Modalias is the kernel's module alias for
                              the device.
                            maxLength: 256
                            type: string
                          model:
                            description: Model is the model name, in which * matches
                              anything.
                            maxLength: 256
                            type: string
                          serial:
                            description: Serial is the serial number.
                            maxLength: 256
                            type: string
                          size:
                            description: Size is a size with an optional comparison,
                              such as ">= 500GB".
                            maxLength: 32
                            type: string
                          type:
                            description: Type is ssd, hdd, nvme or sd.
                            enum:
                            - ssd
                            - hdd
                            - nvme
                            - sd
                            type: string
                          uuid:
                            description: UUID is the disk's own UUID.
                            maxLength: 256
                            type: string
                          wwid:
                            description: WWID is the world wide identifier.
                            maxLength: 256
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set disk or diskSelector, not both
                      rule: '!(has(self.disk) && has(self.diskSelector))'
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are set on the Kubernetes Node. A change needs
                      no reboot.
                    maxProperties: 128
                    type: object
                  machineTemplate:
                    description: MachineTemplate says where counted control planes
                      come from.
                    properties:
                      spec:
                        description: Spec names the source.
                        properties:
                          azure:
                            description: Azure makes virtual machines in Azure.
                            properties:
                              account:
                                description: Account is a subscription of your own,
                                  in place of the Location's.
                                properties:
                                  images:
                                    description: Images are the Talos images that
                                      have been uploaded to the account.
                                    items:
                                      description: CloudImage is one image of the
                                        Image Factory, in a cloud.
                                      properties:
                                        arch:
                                          description: Arch is amd64, the default,
                                            or arm64.
                                          enum:
                                          - amd64
                                          - arm64
                                          type: string
                                        id:
                                          description: ID is a Hetzner snapshot's
                                            number, or an Azure image's resource ID.
                                          maxLength: 1024
                                          minLength: 1
                                          type: string
                                        schematicID:
                                          description: SchematicID defaults to that
                                            of the image without extensions.
                                          pattern: ^[0-9a-f]{64}$
                                          type: string
                                        talosVersion:
                                          description: TalosVersion is a release,
                                            such as v1.12.6.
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
                                    description: SubnetID is the resource ID of the
                                      subnet. Machines get no public address.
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
                                description: DiskSize is that of the system disk.
                                  The default is 32Gi.
                                pattern: ^[1-9][0-9]{0,3}Gi$
                                type: string
                              location:
                                description: Location names one for this backend that
                                  is open to the cluster's namespace.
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
                                description: Account is a project of your own, in
                                  place of the Location's.
                                properties:
                                  firewallIDs:
                                    description: FirewallIDs apply to every server.
                                    items:
                                      format: int64
                                      type: integer
                                    maxItems: 5
                                    type: array
                                  images:
                                    description: Images are the Talos images that
                                      have been uploaded to the account.
                                    items:
                                      description: CloudImage is one image of the
                                        Image Factory, in a cloud.
                                      properties:
                                        arch:
                                          description: Arch is amd64, the default,
                                            or arm64.
                                          enum:
                                          - amd64
                                          - arm64
                                          type: string
                                        id:
                                          description: ID is a Hetzner snapshot's
                                            number, or an Azure image's resource ID.
                                          maxLength: 1024
                                          minLength: 1
                                          type: string
                                        schematicID:
                                          description: SchematicID defaults to that
                                            of the image without extensions.
                                          pattern: ^[0-9a-f]{64}$
                                          type: string
                                        talosVersion:
                                          description: TalosVersion is a release,
                                            such as v1.12.6.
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
                                    description: NetworkID is a private network. With
                                      one, servers are reached at their address in
                                      it.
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
                                description: Location names one for this backend that
                                  is open to the cluster's namespace.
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
                            description: Hosts takes machines from the inventory of
                              Hosts.
                            properties:
                              selector:
                                description: Selector picks Hosts by label. By default
                                  any will do.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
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
                                description: BlockSize is what that disk shows the
                                  guest. The default is KubeVirt's.
                                properties:
                                  logical:
                                    description: Logical must be 512 for the usual
                                      Talos images.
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
                                description: DiskSize is that of the system disk.
                                  The default is 20Gi.
                                pattern: ^[1-9][0-9]{0,4}(Gi|Ti)$
                                type: string
                              instanceType:
                                description: InstanceType names a VirtualMachineClusterInstancetype,
                                  such as u1.large.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                type: string
                              location:
                                description: Location names one for this backend that
                                  is open to the cluster's namespace.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                type: string
                              memory:
                                description: Memory is a size, such as 4Gi.
                                pattern: ^[1-9][0-9]{0,6}(Mi|Gi|Ti)$
                                type: string
                              scheduling:
                                description: Scheduling places the VirtualMachines
                                  among the management cluster's Nodes.
                                properties:
                                  nodeSelector:
                                    additionalProperties:
                                      type: string
                                    description: NodeSelector adds to the Location's,
                                      which wins.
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
                                    description: Tolerations are the keys of taints
                                      to tolerate. The Location must list each.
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
                        - message: set exactly one of hosts, kubevirt, hetzner and
                            azure
                          rule: '[has(self.hosts), has(self.kubevirt), has(self.hetzner),
                            has(self.azure)].exists_one(set, set)'
                    type: object
                  nameservers:
                    description: |-
                      Nameservers are the IP addresses of DNS servers. By default they come from
                      DHCP or from Talos. A change needs no reboot.
                    items:
                      maxLength: 45
                      type: string
                    maxItems: 16
                    type: array
                  network:
                    description: |-
                      Network configures links. By default every physical link uses DHCP. A
                      change needs no reboot, and undoes itself if it cuts the machine off.
                    properties:
                      interfaces:
                        description: |-
                          Interfaces are the links to configure. Under contract v1.12, a link that
                          is left out no longer uses DHCP; under older ones it does.
                        items:
                          description: Interface configures one link.
                          properties:
                            addresses:
                              description: |-
                                Addresses are static addresses of either IP family, with a prefix length,
                                such as 192.0.2.11/24.
                              items:
                                maxLength: 49
                                type: string
                              maxItems: 32
                              type: array
                            bond:
                              description: Bond makes the link out of several others.
                              properties:
                                lacpRate:
                                  description: LACPRate is slow or fast, for 802.3ad.
                                    Defaults to the kernel's.
                                  enum:
                                  - slow
                                  - fast
                                  type: string
                                links:
                                  description: Links are the names or MAC addresses
                                    of its members.
                                  items:
                                    maxLength: 127
                                    type: string
                                  maxItems: 16
                                  minItems: 1
                                  type: array
                                miimon:
                                  description: |-
                                    MIIMon is how often members are checked, in milliseconds. Defaults to 100.
                                    Under 802.3ad, a member must be up or down for twice as long to count as so.
                                  format: int32
                                  maximum: 60000
                                  minimum: 1
                                  type: integer
                                mode:
                                  description: |-
                                    Mode is how traffic is spread. Defaults to active-backup, which needs
                                    nothing of the switch.
                                  enum:
                                  - active-backup
                                  - 802.3ad
                                  - balance-rr
                                  - balance-xor
                                  - broadcast
                                  - balance-tlb
                                  - balance-alb
                                  type: string
                                xmitHashPolicy:
                                  description: XmitHashPolicy picks a member for each
                                    packet. Defaults to the kernel's.
                                  enum:
                                  - layer2
                                  - layer3+4
                                  - layer2+3
                                  - encap2+3
                                  - encap3+4
                                  type: string
                              required:
                              - links
                              type: object
                            bridge:
                              description: Bridge makes the link a bridge.
                              properties:
                                links:
                                  description: Links are the names of its ports or,
                                    from contract v1.9, their MAC addresses.
                                  items:
                                    maxLength: 127
                                    type: string
                                  maxItems: 64
                                  type: array
                                stp:
                                  description: STP turns on the spanning tree protocol.
                                  type: boolean
                              type: object
                            dhcp:
                              description: |-
                                DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                addresses or VLANs, and is no part of a bond or bridge.
                              type: boolean
                            gateway:
                              description: Gateway is the router for the default route
                                of its IP family.
                              maxLength: 45
                              type: string
                            gateway6:
                              description: Gateway6 is the IPv6 router, on a link
                                whose gateway is the IPv4 one.
                              maxLength: 45
                              type: string
                            mac:
                              description: MAC picks the link by hardware address.
                              maxLength: 17
                              type: string
                            mtu:
                              description: MTU is the largest packet, in bytes. Defaults
                                to the link's own.
                              format: int32
                              maximum: 65535
                              minimum: 68
                              type: integer
                            name:
                              description: |-
                                Name picks the link by name, such as eth0, or names a bond or a bridge.
                                The names of physical links can change between boots.
                              maxLength: 127
                              type: string
                            routes:
                              description: Routes are further static routes.
                              items:
                                description: Route is a static route.
                                properties:
                                  gateway:
                                    description: Gateway is the router. By default
                                      the network is on the link itself.
                                    maxLength: 45
                                    type: string
                                  metric:
                                    description: Metric ranks routes to one network,
                                      lowest first.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  network:
                                    description: Network is the destination, such
                                      as 198.51.100.0/24.
                                    maxLength: 43
                                    type: string
                                required:
                                - network
                                type: object
                              maxItems: 64
                              type: array
                            vlans:
                              description: VLANs are tagged networks on the link.
                              items:
                                description: VLAN is a tagged network on a link.
                                properties:
                                  addresses:
                                    description: |-
                                      Addresses are static addresses of either IP family, with a prefix length,
                                      such as 192.0.2.11/24.
                                    items:
                                      maxLength: 49
                                      type: string
                                    maxItems: 32
                                    type: array
                                  dhcp:
                                    description: |-
                                      DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                      addresses or VLANs, and is no part of a bond or bridge.
                                    type: boolean
                                  gateway:
                                    description: Gateway is the router for the default
                                      route of its IP family.
                                    maxLength: 45
                                    type: string
                                  gateway6:
                                    description: Gateway6 is the IPv6 router, on a
                                      link whose gateway is the IPv4 one.
                                    maxLength: 45
                                    type: string
                                  id:
                                    description: ID is the tag.
                                    format: int32
                                    maximum: 4094
                                    minimum: 1
                                    type: integer
                                  mtu:
                                    description: MTU is the largest packet, in bytes.
                                      Defaults to the link's own.
                                    format: int32
                                    maximum: 65535
                                    minimum: 68
                                    type: integer
                                  routes:
                                    description: Routes are further static routes.
                                    items:
                                      description: Route is a static route.
                                      properties:
                                        gateway:
                                          description: Gateway is the router. By default
                                            the network is on the link itself.
                                          maxLength: 45
                                          type: string
                                        metric:
                                          description: Metric ranks routes to one
                                            network, lowest first.
                                          format: int32
                                          minimum: 0
                                          type: integer
                                        network:
                                          description: Network is the destination,
                                            such as 198.51.100.0/24.
                                          maxLength: 43
                                          type: string
                                      required:
                                      - network
                                      type: object
                                    maxItems: 64
                                    type: array
                                required:
                                - id
                                type: object
                              maxItems: 64
                              type: array
                          type: object
                          x-kubernetes-validations:
                          - message: set name or mac
                            rule: has(self.name) != has(self.mac)
                          - message: set bond or bridge, not both
                            rule: '!(has(self.bond) && has(self.bridge))'
                        maxItems: 64
                        type: array
                    type: object
                  nodes:
                    description: Nodes are the control planes. Use an odd number.
                    items:
                      description: Node is one machine.
                      properties:
                        address:
                          description: |-
                            Address is the IP address of the configured machine. It says where to
                            find the machine; to assign it, use network.interfaces or DHCP.
                          maxLength: 45
                          type: string
                        annotations:
                          additionalProperties:
                            type: string
                          description: |-
                            Annotations are set on the Kubernetes Node. They need Talos 1.8. A change
                            needs no reboot.
                          maxProperties: 128
                          type: object
                        certSANs:
                          description: |-
                            CertSANs are further names and addresses for the certificate of the Talos
                            API. A change needs no reboot.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 128
                          type: array
                        hardeningProfiles:
                          description: |-
                            HardeningProfiles names HardeningProfiles, which apply before any patch. Like
                            patches, they add to those of the outer layers.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 16
                          type: array
                        image:
                          description: |-
                            Image says which Talos image to install. Defaults to the Image Factory's
                            image without extensions. Changing it is an upgrade, which reboots.
                          properties:
                            arch:
                              description: |-
                                Arch is amd64 or arm64. It picks the boot media, and no config depends on
                                it. Defaults to arm64 with an overlay, and else to amd64.
                              enum:
                              - amd64
                              - arm64
                              type: string
                            extensions:
                              description: |-
                                Extensions are official system extensions, such as siderolabs/iscsi-tools.
                                Their order is part of the schematic ID.
                              items:
                                maxLength: 253
                                type: string
                              maxItems: 128
                              type: array
                            factory:
                              description: |-
                                Factory is the host of an Image Factory, after http:// if it serves no
                                TLS. Defaults to factory.talos.dev.
                              maxLength: 260
                              type: string
                            installer:
                              description: |-
                                Installer is an image repository to use instead of a factory. Its tag is
                                always talosVersion.
                              maxLength: 512
                              type: string
                            kernelArgs:
                              description: KernelArgs are added to the kernel command
                                line.
                              items:
                                maxLength: 1024
                                type: string
                              maxItems: 128
                              type: array
                            overlay:
                              description: Overlay adds support for a single-board
                                computer. {} removes an outer one.
                              properties:
                                image:
                                  description: Image holds the overlay, such as siderolabs/sbc-raspberrypi.
                                  maxLength: 253
                                  type: string
                                name:
                                  description: Name is the board, such as rpi_generic.
                                  maxLength: 253
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  description: Options are passed to the overlay's
                                    installer, as text.
                                  maxProperties: 32
                                  type: object
                              type: object
                            platform:
                              description: Platform is the Talos platform, such as
                                nocloud. Defaults to metal.
                              maxLength: 63
                              type: string
                            schematic:
                              description: Schematic is a whole Image Factory schematic.
                              properties:
                                customization:
                                  description: Customization is what the image adds
                                    to Talos.
                                  properties:
                                    bootloader:
                                      description: Bootloader is dual-boot, sd-boot
                                        or grub. By default the factory chooses.
                                      enum:
                                      - dual-boot
                                      - sd-boot
                                      - grub
                                      type: string
                                    diskImage:
                                      description: DiskImage tunes disk images.
                                      properties:
                                        sectorSize:
                                          description: SectorSize is in bytes. Defaults
                                            to 512.
                                          format: int32
                                          minimum: 512
                                          type: integer
                                      type: object
                                    embeddedMachineConfiguration:
                                      description: EmbeddedMachineConfiguration is
                                        config that is built into the image.
                                      maxLength: 65536
                                      type: string
                                    extraKernelArgs:
                                      description: ExtraKernelArgs are added to the
                                        kernel command line.
                                      items:
                                        maxLength: 1024
                                        type: string
                                      maxItems: 128
                                      type: array
                                    meta:
                                      description: Meta is the initial content of
                                        the META partition.
                                      items:
                                        description: MetaValue is one entry of the
                                          META partition.
                                        properties:
                                          key:
                                            description: Key is the entry's tag.
                                            format: int32
                                            maximum: 255
                                            minimum: 0
                                            type: integer
                                          value:
                                            description: Value is its content.
                                            maxLength: 65536
                                            type: string
                                        required:
                                        - key
                                        - value
                                        type: object
                                      maxItems: 256
                                      type: array
                                    secureboot:
                                      description: SecureBoot tunes Secure Boot images.
                                      properties:
                                        enrollKeys:
                                          description: EnrollKeys is off, manual,
                                            if-safe or force.
                                          enum:
                                          - "off"
                                          - manual
                                          - if-safe
                                          - force
                                          type: string
                                        includeWellKnownCertificates:
                                          description: IncludeWellKnownCertificates
                                            also trusts the common UEFI certificates.
                                          type: boolean
                                      type: object
                                    systemExtensions:
                                      description: SystemExtensions are the extensions
                                        to include.
                                      properties:
                                        officialExtensions:
                                          description: OfficialExtensions are names
                                            such as siderolabs/iscsi-tools.
                                          items:
                                            maxLength: 253
                                            type: string
                                          maxItems: 128
                                          type: array
                                      type: object
                                  type: object
                                overlay:
                                  description: Overlay adds support for a single-board
                                    computer.
                                  properties:
                                    image:
                                      description: Image holds the overlay, such as
                                        siderolabs/sbc-raspberrypi.
                                      maxLength: 253
                                      type: string
                                    name:
                                      description: Name is the board, such as rpi_generic.
                                      maxLength: 253
                                      type: string
                                    options:
                                      additionalProperties:
                                        type: string
                                      description: Options are passed to the overlay's
                                        installer, as text.
                                      maxProperties: 32
                                      type: object
                                  type: object
                              type: object
                            schematicID:
                              description: SchematicID names a schematic that the
                                factory already has.
                              maxLength: 64
                              pattern: ^[0-9a-fA-F]{64}$
                              type: string
                            secureBoot:
                              description: |-
                                SecureBoot picks the signed image. Defaults to false. It must match how
                                the machine boots.
                              type: boolean
                          type: object
                        initialAddress:
                          description: |-
                            InitialAddress is the machine's IP address in maintenance mode, if that
                            differs from address.
                          maxLength: 45
                          type: string
                        install:
                          description: |-
                            Install says which disk Talos is installed on, erasing it. A change does
                            not move a system that is installed.
                          properties:
                            disk:
                              description: Disk is a device path, such as /dev/sda.
                              maxLength: 256
                              type: string
                            diskSelector:
                              description: |-
                                DiskSelector picks the disk by its properties, which unlike device names
                                do not change between boots. It must match exactly one disk.
                              minProperties: 1
                              properties:
                                busPath:
                                  description: BusPath is the disk's place on its
                                    bus.
                                  maxLength: 256
                                  type: string
                                modalias:
                                  description: Modalias is the kernel's module alias
                                    for the device.
                                  maxLength: 256
                                  type: string
                                model:
                                  description: Model is the model name, in which *
                                    matches anything.
                                  maxLength: 256
                                  type: string
                                serial:
                                  description: Serial is the serial number.
                                  maxLength: 256
                                  type: string
                                size:
                                  description: Size is a size with an optional comparison,
                                    such as ">= 500GB".
                                  maxLength: 32
                                  type: string
                                type:
                                  description: Type is ssd, hdd, nvme or sd.
                                  enum:
                                  - ssd
                                  - hdd
                                  - nvme
                                  - sd
                                  type: string
                                uuid:
                                  description: UUID is the disk's own UUID.
                                  maxLength: 256
                                  type: string
                                wwid:
                                  description: WWID is the world wide identifier.
                                  maxLength: 256
                                  type: string
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set disk or diskSelector, not both
                            rule: '!(has(self.disk) && has(self.diskSelector))'
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are set on the Kubernetes Node. A change
                            needs no reboot.
                          maxProperties: 128
                          type: object
                        mac:
                          description: |-
                            MAC is the hardware address of one of the machine's links. If set, no
                            other machine is given this node's config.
                          maxLength: 17
                          type: string
                        manage:
                          description: |-
                            Manage is how much Lemnos may do to the machine: full, the default;
                            config, to apply its configuration and no more; or none, to only watch.
                          enum:
                          - full
                          - config
                          - none
                          type: string
                        name:
                          description: |-
                            Name is the machine's hostname, and may have dots. Changing it on a node
                            that has joined makes Kubernetes see a new Node.
                          maxLength: 253
                          type: string
                        nameservers:
                          description: |-
                            Nameservers are the IP addresses of DNS servers. By default they come from
                            DHCP or from Talos. A change needs no reboot.
                          items:
                            maxLength: 45
                            type: string
                          maxItems: 16
                          type: array
                        network:
                          description: |-
                            Network configures links. By default every physical link uses DHCP. A
                            change needs no reboot, and undoes itself if it cuts the machine off.
                          properties:
                            interfaces:
                              description: |-
                                Interfaces are the links to configure. Under contract v1.12, a link that
                                is left out no longer uses DHCP; under older ones it does.
                              items:
                                description: Interface configures one link.
                                properties:
                                  addresses:
                                    description: |-
                                      Addresses are static addresses of either IP family, with a prefix length,
                                      such as 192.0.2.11/24.
                                    items:
                                      maxLength: 49
                                      type: string
                                    maxItems: 32
                                    type: array
                                  bond:
                                    description: Bond makes the link out of several
                                      others.
                                    properties:
                                      lacpRate:
                                        description: LACPRate is slow or fast, for
                                          802.3ad. Defaults to the kernel's.
                                        enum:
                                        - slow
                                        - fast
                                        type: string
                                      links:
                                        description: Links are the names or MAC addresses
                                          of its members.
                                        items:
                                          maxLength: 127
                                          type: string
                                        maxItems: 16
                                        minItems: 1
                                        type: array
                                      miimon:
                                        description: |-
                                          MIIMon is how often members are checked, in milliseconds. Defaults to 100.
                                          Under 802.3ad, a member must be up or down for twice as long to count as so.
                                        format: int32
                                        maximum: 60000
                                        minimum: 1
                                        type: integer
                                      mode:
                                        description: |-
                                          Mode is how traffic is spread. Defaults to active-backup, which needs
                                          nothing of the switch.
                                        enum:
                                        - active-backup
                                        - 802.3ad
                                        - balance-rr
                                        - balance-xor
                                        - broadcast
                                        - balance-tlb
                                        - balance-alb
                                        type: string
                                      xmitHashPolicy:
                                        description: XmitHashPolicy picks a member
                                          for each packet. Defaults to the kernel's.
                                        enum:
                                        - layer2
                                        - layer3+4
                                        - layer2+3
                                        - encap2+3
                                        - encap3+4
                                        type: string
                                    required:
                                    - links
                                    type: object
                                  bridge:
                                    description: Bridge makes the link a bridge.
                                    properties:
                                      links:
                                        description: Links are the names of its ports
                                          or, from contract v1.9, their MAC addresses.
                                        items:
                                          maxLength: 127
                                          type: string
                                        maxItems: 64
                                        type: array
                                      stp:
                                        description: STP turns on the spanning tree
                                          protocol.
                                        type: boolean
                                    type: object
                                  dhcp:
                                    description: |-
                                      DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                      addresses or VLANs, and is no part of a bond or bridge.
                                    type: boolean
                                  gateway:
                                    description: Gateway is the router for the default
                                      route of its IP family.
                                    maxLength: 45
                                    type: string
                                  gateway6:
                                    description: Gateway6 is the IPv6 router, on a
                                      link whose gateway is the IPv4 one.
                                    maxLength: 45
                                    type: string
                                  mac:
                                    description: MAC picks the link by hardware address.
                                    maxLength: 17
                                    type: string
                                  mtu:
                                    description: MTU is the largest packet, in bytes.
                                      Defaults to the link's own.
                                    format: int32
                                    maximum: 65535
                                    minimum: 68
                                    type: integer
                                  name:
                                    description: |-
                                      Name picks the link by name, such as eth0, or names a bond or a bridge.
                                      The names of physical links can change between boots.
                                    maxLength: 127
                                    type: string
                                  routes:
                                    description: Routes are further static routes.
                                    items:
                                      description: Route is a static route.
                                      properties:
                                        gateway:
                                          description: Gateway is the router. By default
                                            the network is on the link itself.
                                          maxLength: 45
                                          type: string
                                        metric:
                                          description: Metric ranks routes to one
                                            network, lowest first.
                                          format: int32
                                          minimum: 0
                                          type: integer
                                        network:
                                          description: Network is the destination,
                                            such as 198.51.100.0/24.
                                          maxLength: 43
                                          type: string
                                      required:
                                      - network
                                      type: object
                                    maxItems: 64
                                    type: array
                                  vlans:
                                    description: VLANs are tagged networks on the
                                      link.
                                    items:
                                      description: VLAN is a tagged network on a link.
                                      properties:
                                        addresses:
                                          description: |-
                                            Addresses are static addresses of either IP family, with a prefix length,
                                            such as 192.0.2.11/24.
                                          items:
                                            maxLength: 49
                                            type: string
                                          maxItems: 32
                                          type: array
                                        dhcp:
                                          description: |-
                                            DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                            addresses or VLANs, and is no part of a bond or bridge.
                                          type: boolean
                                        gateway:
                                          description: Gateway is the router for the
                                            default route of its IP family.
                                          maxLength: 45
                                          type: string
                                        gateway6:
                                          description: Gateway6 is the IPv6 router,
                                            on a link whose gateway is the IPv4 one.
                                          maxLength: 45
                                          type: string
                                        id:
                                          description: ID is the tag.
                                          format: int32
                                          maximum: 4094
                                          minimum: 1
                                          type: integer
                                        mtu:
                                          description: MTU is the largest packet,
                                            in bytes. Defaults to the link's own.
                                          format: int32
                                          maximum: 65535
                                          minimum: 68
                                          type: integer
                                        routes:
                                          description: Routes are further static routes.
                                          items:
                                            description: Route is a static route.
                                            properties:
                                              gateway:
                                                description: Gateway is the router.
                                                  By default the network is on the
                                                  link itself.
                                                maxLength: 45
                                                type: string
                                              metric:
                                                description: Metric ranks routes to
                                                  one network, lowest first.
                                                format: int32
                                                minimum: 0
                                                type: integer
                                              network:
                                                description: Network is the destination,
                                                  such as 198.51.100.0/24.
                                                maxLength: 43
                                                type: string
                                            required:
                                            - network
                                            type: object
                                          maxItems: 64
                                          type: array
                                      required:
                                      - id
                                      type: object
                                    maxItems: 64
                                    type: array
                                type: object
                                x-kubernetes-validations:
                                - message: set name or mac
                                  rule: has(self.name) != has(self.mac)
                                - message: set bond or bridge, not both
                                  rule: '!(has(self.bond) && has(self.bridge))'
                              maxItems: 64
                              type: array
                          type: object
                        patches:
                          description: |-
                            Patches are Talos machine config patches, applied in order after those of
                            the outer layers. What a change costs depends on the fields it touches.
                          items:
                            description: |-
                              Patch is a Talos machine config patch: a strategic merge of one or more
                              documents, or a JSON 6902 list of operations. It may not change CAs, tokens,
                              the identity of the cluster or machine, or the version in an image tag.
                            properties:
                              configMapRef:
                                description: ConfigMapRef holds the patch for the
                                  operator. The key defaults to patch.yaml.
                                properties:
                                  key:
                                    description: Key is that of the entry.
                                    maxLength: 253
                                    type: string
                                  name:
                                    description: Name is that of the object.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                              file:
                                description: |-
                                  File is the path of the patch, relative to the cluster file. It may be
                                  encrypted with SOPS.
                                maxLength: 4096
                                type: string
                                x-kubernetes-validations:
                                - message: the operator reads no file; lemnos compile
                                    bootstrap resolves this one
                                  rule: "false"
                              inline:
                                description: Inline is the text of the patch.
                                maxLength: 1048576
                                type: string
                              late:
                                description: Late applies the patch after the node's
                                  own patches.
                                type: boolean
                              secretRef:
                                description: |-
                                  SecretRef holds the patch for the operator, which shows none of its values.
                                  The key defaults to patch.yaml.
                                properties:
                                  key:
                                    description: Key is that of the entry.
                                    maxLength: 253
                                    type: string
                                  name:
                                    description: Name is that of the object.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                              target:
                                description: |-
                                  Target is the document that JSON 6902 operations apply to. Defaults to
                                  the v1alpha1 document.
                                properties:
                                  kind:
                                    description: Kind is the document's kind, such
                                      as UserVolumeConfig.
                                    maxLength: 63
                                    type: string
                                  name:
                                    description: Name is its name, for the kinds that
                                      have one.
                                    maxLength: 253
                                    type: string
                                required:
                                - kind
                                type: object
                              template:
                                description: Template expands the patch as a Go template,
                                  for each node.
                                type: boolean
                            type: object
                            x-kubernetes-validations:
                            - message: set file, inline, secretRef or configMapRef
                              rule: has(self.file) || has(self.inline) || has(self.secretRef)
                                || has(self.configMapRef)
                          maxItems: 128
                          type: array
                        profiles:
                          description: Profiles names the profiles for this machine,
                            in place of its pool's.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 16
                          type: array
                        registryMirrors:
                          additionalProperties:
                            description: RegistryMirror is where to pull one registry's
                              images from.
                            properties:
                              endpoints:
                                description: Endpoints are URLs, tried in order. None
                                  removes an outer layer's mirror.
                                items:
                                  maxLength: 2048
                                  type: string
                                maxItems: 16
                                type: array
                              overridePath:
                                description: OverridePath uses each endpoint's path
                                  as it is, without adding /v2.
                                type: boolean
                              skipFallback:
                                description: SkipFallback never turns to the registry
                                  itself. It needs Talos 1.9.
                                type: boolean
                            type: object
                          description: |-
                            RegistryMirrors says where to pull images from in place of each registry,
                            such as docker.io, or of all with "*". A change needs no reboot.
                          maxProperties: 64
                          type: object
                        runtime:
                          description: |-
                            Runtime is machine, the default, or container. A container is never
                            installed, upgraded, rebooted or wiped, and needs no install disk.
                          enum:
                          - machine
                          - container
                          type: string
                        setHostname:
                          description: |-
                            SetHostname makes a node's name its hostname. Defaults to true. With
                            false the hostname is left to patches, DHCP or Talos.
                          type: boolean
                        taints:
                          additionalProperties:
                            type: string
                          description: |-
                            Taints are set on the Kubernetes Node, each as "value:Effect" or "Effect".
                            They need Talos 1.6. A change needs no reboot.
                          maxProperties: 128
                          type: object
                        talosVersion:
                          description: |-
                            TalosVersion is the Talos release, such as v1.12.6. It is required on the
                            cluster; set it on a pool or node to hold that back. Changing it is an
                            upgrade, which reboots.
                          maxLength: 64
                          type: string
                        uuid:
                          description: |-
                            UUID is the machine's SMBIOS UUID. If set, no other machine is given this
                            node's config.
                          maxLength: 36
                          type: string
                        values:
                          additionalProperties:
                            type: string
                          description: Values are what templates see as .Values.
                          maxProperties: 1024
                          type: object
                        vipLink:
                          description: |-
                            VIPLink is the name or MAC address of the link that carries the VIP on
                            this control plane. Defaults to the declared link whose subnet holds the
                            VIP, or else the physical one. A change needs no reboot.
                          maxLength: 127
                          type: string
                      required:
                      - address
                      - name
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .address
                        message: address must be an IP address
                        rule: isIP(self.address) || self.address.contains('{{')
                    maxItems: 15
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  patches:
                    description: |-
                      Patches are Talos machine config patches, applied in order after those of
                      the outer layers. What a change costs depends on the fields it touches.
                    items:
                      description: |-
                        Patch is a Talos machine config patch: a strategic merge of one or more
                        documents, or a JSON 6902 list of operations. It may not change CAs, tokens,
                        the identity of the cluster or machine, or the version in an image tag.
                      properties:
                        configMapRef:
                          description: ConfigMapRef holds the patch for the operator.
                            The key defaults to patch.yaml.
                          properties:
                            key:
                              description: Key is that of the entry.
                              maxLength: 253
                              type: string
                            name:
                              description: Name is that of the object.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        file:
                          description: |-
                            File is the path of the patch, relative to the cluster file. It may be
                            encrypted with SOPS.
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: the operator reads no file; lemnos compile bootstrap
                              resolves this one
                            rule: "false"
                        inline:
                          description: Inline is the text of the patch.
                          maxLength: 1048576
                          type: string
                        late:
                          description: Late applies the patch after the node's own
                            patches.
                          type: boolean
                        secretRef:
                          description: |-
                            SecretRef holds the patch for the operator, which shows none of its values.
                            The key defaults to patch.yaml.
                          properties:
                            key:
                              description: Key is that of the entry.
                              maxLength: 253
                              type: string
                            name:
                              description: Name is that of the object.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        target:
                          description: |-
                            Target is the document that JSON 6902 operations apply to. Defaults to
                            the v1alpha1 document.
                          properties:
                            kind:
                              description: Kind is the document's kind, such as UserVolumeConfig.
                              maxLength: 63
                              type: string
                            name:
                              description: Name is its name, for the kinds that have
                                one.
                              maxLength: 253
                              type: string
                          required:
                          - kind
                          type: object
                        template:
                          description: Template expands the patch as a Go template,
                            for each node.
                          type: boolean
                      type: object
                      x-kubernetes-validations:
                      - message: set file, inline, secretRef or configMapRef
                        rule: has(self.file) || has(self.inline) || has(self.secretRef)
                          || has(self.configMapRef)
                    maxItems: 128
                    type: array
                  profiles:
                    description: Profiles names the profiles for the control planes,
                      a later one winning.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 16
                    type: array
                  registryMirrors:
                    additionalProperties:
                      description: RegistryMirror is where to pull one registry's
                        images from.
                      properties:
                        endpoints:
                          description: Endpoints are URLs, tried in order. None removes
                            an outer layer's mirror.
                          items:
                            maxLength: 2048
                            type: string
                          maxItems: 16
                          type: array
                        overridePath:
                          description: OverridePath uses each endpoint's path as it
                            is, without adding /v2.
                          type: boolean
                        skipFallback:
                          description: SkipFallback never turns to the registry itself.
                            It needs Talos 1.9.
                          type: boolean
                      type: object
                    description: |-
                      RegistryMirrors says where to pull images from in place of each registry,
                      such as docker.io, or of all with "*". A change needs no reboot.
                    maxProperties: 64
                    type: object
                  replicas:
                    description: |-
                      Replicas is how many control planes to get from machineTemplate. Only
                      the operator can apply such a cluster.
                    format: int32
                    maximum: 15
                    minimum: 1
                    type: integer
                  setHostname:
                    description: |-
                      SetHostname makes a node's name its hostname. Defaults to true. With
                      false the hostname is left to patches, DHCP or Talos.
                    type: boolean
                  taints:
                    additionalProperties:
                      type: string
                    description: |-
                      Taints are set on the Kubernetes Node, each as "value:Effect" or "Effect".
                      They need Talos 1.6. A change needs no reboot.
                    maxProperties: 128
                    type: object
                  talosVersion:
                    description: |-
                      TalosVersion is the Talos release, such as v1.12.6. It is required on the
                      cluster; set it on a pool or node to hold that back. Changing it is an
                      upgrade, which reboots.
                    maxLength: 64
                    type: string
                  values:
                    additionalProperties:
                      type: string
                    description: Values are what templates see as .Values.
                    maxProperties: 1024
                    type: object
                  vip:
                    description: |-
                      VIP is an address that the control planes share for the Kubernetes API.
                      It must be in their layer 2 network. A change needs no reboot.
                    maxLength: 45
                    type: string
                    x-kubernetes-validations:
                    - message: vip must be an IP address
                      rule: isIP(self) || self.contains('{{')
                type: object
                x-kubernetes-validations:
                - message: set nodes or replicas, or else hosted or external
                  rule: '[has(self.nodes), has(self.replicas), has(self.hosted), has(self.external)].exists_one(set,
                    set)'
                - message: a cluster cannot move to or from a hosted or an external
                    control plane
                  rule: has(self.hosted) == has(oldSelf.hosted) && has(self.external)
                    == has(oldSelf.external)
                - message: replicas and machineTemplate go together
                  rule: has(self.replicas) == has(self.machineTemplate)
                - message: two of the nodes have the same address
                  rule: '!has(self.nodes) || self.nodes.all(a, self.nodes.exists_one(b,
                    a.address == b.address))'
                - message: vip must not be the address of a node
                  rule: '!has(self.nodes) || !has(self.vip) || self.nodes.all(n, n.address
                    != self.vip)'
              dnsDomain:
                description: |-
                  DNSDomain is the domain of Services. Defaults to cluster.local. A running
                  cluster cannot change it.
                maxLength: 253
                type: string
              drift:
                description: |-
                  Drift is what the operator does about a machine or a pack that somebody else has
                  changed. With report, the default, it leaves that alone. With
                  correct it undoes the change, up to three times in an hour, and never by a downgrade.
                enum:
                - report
                - correct
                type: string
              executor:
                description: Executor says what carries out the operator's plans for
                  this cluster.
                properties:
                  image:
                    description: |-
                      Image holds /lemnosd, and defaults to the manager's. It is given the
                      cluster's secrets.
                    maxLength: 512
                    type: string
                type: object
              hardeningProfiles:
                description: |-
                  HardeningProfiles names HardeningProfiles, which apply before any patch. Like
                  patches, they add to those of the outer layers.
                items:
                  maxLength: 253
                  type: string
                maxItems: 16
                type: array
              image:
                description: |-
                  Image says which Talos image to install. Defaults to the Image Factory's
                  image without extensions. Changing it is an upgrade, which reboots.
                properties:
                  arch:
                    description: |-
                      Arch is amd64 or arm64. It picks the boot media, and no config depends on
                      it. Defaults to arm64 with an overlay, and else to amd64.
                    enum:
                    - amd64
                    - arm64
                    type: string
                  extensions:
                    description: |-
                      Extensions are official system extensions, such as siderolabs/iscsi-tools.
                      Their order is part of the schematic ID.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 128
                    type: array
                  factory:
                    description: |-
                      Factory is the host of an Image Factory, after http:// if it serves no
                      TLS. Defaults to factory.talos.dev.
                    maxLength: 260
                    type: string
                  installer:
                    description: |-
                      Installer is an image repository to use instead of a factory. Its tag is
                      always talosVersion.
                    maxLength: 512
                    type: string
                  kernelArgs:
                    description: KernelArgs are added to the kernel command line.
                    items:
                      maxLength: 1024
                      type: string
                    maxItems: 128
                    type: array
                  overlay:
                    description: Overlay adds support for a single-board computer.
                      {} removes an outer one.
                    properties:
                      image:
                        description: Image holds the overlay, such as siderolabs/sbc-raspberrypi.
                        maxLength: 253
                        type: string
                      name:
                        description: Name is the board, such as rpi_generic.
                        maxLength: 253
                        type: string
                      options:
                        additionalProperties:
                          type: string
                        description: Options are passed to the overlay's installer,
                          as text.
                        maxProperties: 32
                        type: object
                    type: object
                  platform:
                    description: Platform is the Talos platform, such as nocloud.
                      Defaults to metal.
                    maxLength: 63
                    type: string
                  schematic:
                    description: Schematic is a whole Image Factory schematic.
                    properties:
                      customization:
                        description: Customization is what the image adds to Talos.
                        properties:
                          bootloader:
                            description: Bootloader is dual-boot, sd-boot or grub.
                              By default the factory chooses.
                            enum:
                            - dual-boot
                            - sd-boot
                            - grub
                            type: string
                          diskImage:
                            description: DiskImage tunes disk images.
                            properties:
                              sectorSize:
                                description: SectorSize is in bytes. Defaults to 512.
                                format: int32
                                minimum: 512
                                type: integer
                            type: object
                          embeddedMachineConfiguration:
                            description: EmbeddedMachineConfiguration is config that
                              is built into the image.
                            maxLength: 65536
                            type: string
                          extraKernelArgs:
                            description: ExtraKernelArgs are added to the kernel command
                              line.
                            items:
                              maxLength: 1024
                              type: string
                            maxItems: 128
                            type: array
                          meta:
                            description: Meta is the initial content of the META partition.
                            items:
                              description: MetaValue is one entry of the META partition.
                              properties:
                                key:
                                  description: Key is the entry's tag.
                                  format: int32
                                  maximum: 255
                                  minimum: 0
                                  type: integer
                                value:
                                  description: Value is its content.
                                  maxLength: 65536
                                  type: string
                              required:
                              - key
                              - value
                              type: object
                            maxItems: 256
                            type: array
                          secureboot:
                            description: SecureBoot tunes Secure Boot images.
                            properties:
                              enrollKeys:
                                description: EnrollKeys is off, manual, if-safe or
                                  force.
                                enum:
                                - "off"
                                - manual
                                - if-safe
                                - force
                                type: string
                              includeWellKnownCertificates:
                                description: IncludeWellKnownCertificates also trusts
                                  the common UEFI certificates.
                                type: boolean
                            type: object
                          systemExtensions:
                            description: SystemExtensions are the extensions to include.
                            properties:
                              officialExtensions:
                                description: OfficialExtensions are names such as
                                  siderolabs/iscsi-tools.
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 128
                                type: array
                            type: object
                        type: object
                      overlay:
                        description: Overlay adds support for a single-board computer.
                        properties:
                          image:
                            description: Image holds the overlay, such as siderolabs/sbc-raspberrypi.
                            maxLength: 253
                            type: string
                          name:
                            description: Name is the board, such as rpi_generic.
                            maxLength: 253
                            type: string
                          options:
                            additionalProperties:
                              type: string
                            description: Options are passed to the overlay's installer,
                              as text.
                            maxProperties: 32
                            type: object
                        type: object
                    type: object
                  schematicID:
                    description: SchematicID names a schematic that the factory already
                      has.
                    maxLength: 64
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  secureBoot:
                    description: |-
                      SecureBoot picks the signed image. Defaults to false. It must match how
                      the machine boots.
                    type: boolean
                type: object
              install:
                description: |-
                  Install says which disk Talos is installed on, erasing it. A change does
                  not move a system that is installed.
                properties:
                  disk:
                    description: Disk is a device path, such as /dev/sda.
                    maxLength: 256
                    type: string
                  diskSelector:
                    description: |-
                      DiskSelector picks the disk by its properties, which unlike device names
                      do not change between boots. It must match exactly one disk.
                    minProperties: 1
                    properties:
                      busPath:
                        description: BusPath is the disk's place on its bus.
                        maxLength: 256
                        type: string
                      modalias:
                        description: Modalias is the kernel's module alias for the
                          device.
                        maxLength: 256
                        type: string
                      model:
                        description: Model is the model name, in which * matches anything.
                        maxLength: 256
                        type: string
                      serial:
                        description: Serial is the serial number.
                        maxLength: 256
                        type: string
                      size:
                        description: Size is a size with an optional comparison, such
                          as ">= 500GB".
                        maxLength: 32
                        type: string
                      type:
                        description: Type is ssd, hdd, nvme or sd.
                        enum:
                        - ssd
                        - hdd
                        - nvme
                        - sd
                        type: string
                      uuid:
                        description: UUID is the disk's own UUID.
                        maxLength: 256
                        type: string
                      wwid:
                        description: WWID is the world wide identifier.
                        maxLength: 256
                        type: string
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set disk or diskSelector, not both
                  rule: '!(has(self.disk) && has(self.diskSelector))'
              kubernetesVersion:
                description: |-
                  KubernetesVersion is the version of every Kubernetes component, such as
                  v1.34.3. Changing it is an upgrade, which restarts them.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: kubernetesVersion must be a full version, such as v1.34.3
                  rule: self.matches('^v?[0-9]+[.][0-9]+[.][0-9]+(-.+)?$|[{][{]')
              labels:
                additionalProperties:
                  type: string
                description: Labels are set on the Kubernetes Node. A change needs
                  no reboot.
                maxProperties: 128
                type: object
              mode:
                description: |-
                  Mode is for the operator. With bootstrap, the default, it forms the cluster
                  unless that runs already. With import it never does, and adopts a running
                  cluster without changing it.
                enum:
                - bootstrap
                - import
                type: string
              nameservers:
                description: |-
                  Nameservers are the IP addresses of DNS servers. By default they come from
                  DHCP or from Talos. A change needs no reboot.
                items:
                  maxLength: 45
                  type: string
                maxItems: 16
                type: array
              network:
                description: |-
                  Network configures links. By default every physical link uses DHCP. A
                  change needs no reboot, and undoes itself if it cuts the machine off.
                properties:
                  interfaces:
                    description: |-
                      Interfaces are the links to configure. Under contract v1.12, a link that
                      is left out no longer uses DHCP; under older ones it does.
                    items:
                      description: Interface configures one link.
                      properties:
                        addresses:
                          description: |-
                            Addresses are static addresses of either IP family, with a prefix length,
                            such as 192.0.2.11/24.
                          items:
                            maxLength: 49
                            type: string
                          maxItems: 32
                          type: array
                        bond:
                          description: Bond makes the link out of several others.
                          properties:
                            lacpRate:
                              description: LACPRate is slow or fast, for 802.3ad.
                                Defaults to the kernel's.
                              enum:
                              - slow
                              - fast
                              type: string
                            links:
                              description: Links are the names or MAC addresses of
                                its members.
                              items:
                                maxLength: 127
                                type: string
                              maxItems: 16
                              minItems: 1
                              type: array
                            miimon:
                              description: |-
                                MIIMon is how often members are checked, in milliseconds. Defaults to 100.
                                Under 802.3ad, a member must be up or down for twice as long to count as so.
                              format: int32
                              maximum: 60000
                              minimum: 1
                              type: integer
                            mode:
                              description: |-
                                Mode is how traffic is spread. Defaults to active-backup, which needs
                                nothing of the switch.
                              enum:
                              - active-backup
                              - 802.3ad
                              - balance-rr
                              - balance-xor
                              - broadcast
                              - balance-tlb
                              - balance-alb
                              type: string
                            xmitHashPolicy:
                              description: XmitHashPolicy picks a member for each
                                packet. Defaults to the kernel's.
                              enum:
                              - layer2
                              - layer3+4
                              - layer2+3
                              - encap2+3
                              - encap3+4
                              type: string
                          required:
                          - links
                          type: object
                        bridge:
                          description: Bridge makes the link a bridge.
                          properties:
                            links:
                              description: Links are the names of its ports or, from
                                contract v1.9, their MAC addresses.
                              items:
                                maxLength: 127
                                type: string
                              maxItems: 64
                              type: array
                            stp:
                              description: STP turns on the spanning tree protocol.
                              type: boolean
                          type: object
                        dhcp:
                          description: |-
                            DHCP asks for an IPv4 address. Defaults to true on a link that has no
                            addresses or VLANs, and is no part of a bond or bridge.
                          type: boolean
                        gateway:
                          description: Gateway is the router for the default route
                            of its IP family.
                          maxLength: 45
                          type: string
                        gateway6:
                          description: Gateway6 is the IPv6 router, on a link whose
                            gateway is the IPv4 one.
                          maxLength: 45
                          type: string
                        mac:
                          description: MAC picks the link by hardware address.
                          maxLength: 17
                          type: string
                        mtu:
                          description: MTU is the largest packet, in bytes. Defaults
                            to the link's own.
                          format: int32
                          maximum: 65535
                          minimum: 68
                          type: integer
                        name:
                          description: |-
                            Name picks the link by name, such as eth0, or names a bond or a bridge.
                            The names of physical links can change between boots.
                          maxLength: 127
                          type: string
                        routes:
                          description: Routes are further static routes.
                          items:
                            description: Route is a static route.
                            properties:
                              gateway:
                                description: Gateway is the router. By default the
                                  network is on the link itself.
                                maxLength: 45
                                type: string
                              metric:
                                description: Metric ranks routes to one network, lowest
                                  first.
                                format: int32
                                minimum: 0
                                type: integer
                              network:
                                description: Network is the destination, such as 198.51.100.0/24.
                                maxLength: 43
                                type: string
                            required:
                            - network
                            type: object
                          maxItems: 64
                          type: array
                        vlans:
                          description: VLANs are tagged networks on the link.
                          items:
                            description: VLAN is a tagged network on a link.
                            properties:
                              addresses:
                                description: |-
                                  Addresses are static addresses of either IP family, with a prefix length,
                                  such as 192.0.2.11/24.
                                items:
                                  maxLength: 49
                                  type: string
                                maxItems: 32
                                type: array
                              dhcp:
                                description: |-
                                  DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                  addresses or VLANs, and is no part of a bond or bridge.
                                type: boolean
                              gateway:
                                description: Gateway is the router for the default
                                  route of its IP family.
                                maxLength: 45
                                type: string
                              gateway6:
                                description: Gateway6 is the IPv6 router, on a link
                                  whose gateway is the IPv4 one.
                                maxLength: 45
                                type: string
                              id:
                                description: ID is the tag.
                                format: int32
                                maximum: 4094
                                minimum: 1
                                type: integer
                              mtu:
                                description: MTU is the largest packet, in bytes.
                                  Defaults to the link's own.
                                format: int32
                                maximum: 65535
                                minimum: 68
                                type: integer
                              routes:
                                description: Routes are further static routes.
                                items:
                                  description: Route is a static route.
                                  properties:
                                    gateway:
                                      description: Gateway is the router. By default
                                        the network is on the link itself.
                                      maxLength: 45
                                      type: string
                                    metric:
                                      description: Metric ranks routes to one network,
                                        lowest first.
                                      format: int32
                                      minimum: 0
                                      type: integer
                                    network:
                                      description: Network is the destination, such
                                        as 198.51.100.0/24.
                                      maxLength: 43
                                      type: string
                                  required:
                                  - network
                                  type: object
                                maxItems: 64
                                type: array
                            required:
                            - id
                            type: object
                          maxItems: 64
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: set name or mac
                        rule: has(self.name) != has(self.mac)
                      - message: set bond or bridge, not both
                        rule: '!(has(self.bond) && has(self.bridge))'
                    maxItems: 64
                    type: array
                type: object
              patches:
                description: |-
                  Patches are Talos machine config patches, applied in order after those of
                  the outer layers. What a change costs depends on the fields it touches.
                items:
                  description: |-
                    Patch is a Talos machine config patch: a strategic merge of one or more
                    documents, or a JSON 6902 list of operations. It may not change CAs, tokens,
                    the identity of the cluster or machine, or the version in an image tag.
                  properties:
                    configMapRef:
                      description: ConfigMapRef holds the patch for the operator.
                        The key defaults to patch.yaml.
                      properties:
                        key:
                          description: Key is that of the entry.
                          maxLength: 253
                          type: string
                        name:
                          description: Name is that of the object.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    file:
                      description: |-
                        File is the path of the patch, relative to the cluster file. It may be
                        encrypted with SOPS.
                      maxLength: 4096
                      type: string
                      x-kubernetes-validations:
                      - message: the operator reads no file; lemnos compile bootstrap
                          resolves this one
                        rule: "false"
                    inline:
                      description: Inline is the text of the patch.
                      maxLength: 1048576
                      type: string
                    late:
                      description: Late applies the patch after the node's own patches.
                      type: boolean
                    secretRef:
                      description: |-
                        SecretRef holds the patch for the operator, which shows none of its values.
                        The key defaults to patch.yaml.
                      properties:
                        key:
                          description: Key is that of the entry.
                          maxLength: 253
                          type: string
                        name:
                          description: Name is that of the object.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    target:
                      description: |-
                        Target is the document that JSON 6902 operations apply to. Defaults to
                        the v1alpha1 document.
                      properties:
                        kind:
                          description: Kind is the document's kind, such as UserVolumeConfig.
                          maxLength: 63
                          type: string
                        name:
                          description: Name is its name, for the kinds that have one.
                          maxLength: 253
                          type: string
                      required:
                      - kind
                      type: object
                    template:
                      description: Template expands the patch as a Go template, for
                        each node.
                      type: boolean
                  type: object
                  x-kubernetes-validations:
                  - message: set file, inline, secretRef or configMapRef
                    rule: has(self.file) || has(self.inline) || has(self.secretRef)
                      || has(self.configMapRef)
                maxItems: 128
                type: array
              podSubnets:
                description: |-
                  PodSubnets are the ranges that pods take addresses from, at most one per
                  IP family. Defaults to 10.244.0.0/16, or 10.243.0.0/16 under a hosted control
                  plane. A running cluster cannot change it.
                items:
                  maxLength: 43
                  type: string
                maxItems: 2
                type: array
                x-kubernetes-validations:
                - message: each of podSubnets must be a range, such as 10.0.0.0/16
                  rule: self.all(s, isCIDR(s) || s.contains('{{'))
              profiles:
                additionalProperties:
                  description: Profile is machine settings that the control plane,
                    pools and nodes can share.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: |-
                        Annotations are set on the Kubernetes Node. They need Talos 1.8. A change
                        needs no reboot.
                      maxProperties: 128
                      type: object
                    certSANs:
                      description: |-
                        CertSANs are further names and addresses for the certificate of the Talos
                        API. A change needs no reboot.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 128
                      type: array
                    hardeningProfiles:
                      description: |-
                        HardeningProfiles names HardeningProfiles, which apply before any patch. Like
                        patches, they add to those of the outer layers.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 16
                      type: array
                    image:
                      description: |-
                        Image says which Talos image to install. Defaults to the Image Factory's
                        image without extensions. Changing it is an upgrade, which reboots.
                      properties:
                        arch:
                          description: |-
                            Arch is amd64 or arm64. It picks the boot media, and no config depends on
                            it. Defaults to arm64 with an overlay, and else to amd64.
                          enum:
                          - amd64
                          - arm64
                          type: string
                        extensions:
                          description: |-
                            Extensions are official system extensions, such as siderolabs/iscsi-tools.
                            Their order is part of the schematic ID.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 128
                          type: array
                        factory:
                          description: |-
                            Factory is the host of an Image Factory, after http:// if it serves no
                            TLS. Defaults to factory.talos.dev.
                          maxLength: 260
                          type: string
                        installer:
                          description: |-
                            Installer is an image repository to use instead of a factory. Its tag is
                            always talosVersion.
                          maxLength: 512
                          type: string
                        kernelArgs:
                          description: KernelArgs are added to the kernel command
                            line.
                          items:
                            maxLength: 1024
                            type: string
                          maxItems: 128
                          type: array
                        overlay:
                          description: Overlay adds support for a single-board computer.
                            {} removes an outer one.
                          properties:
                            image:
                              description: Image holds the overlay, such as siderolabs/sbc-raspberrypi.
                              maxLength: 253
                              type: string
                            name:
                              description: Name is the board, such as rpi_generic.
                              maxLength: 253
                              type: string
                            options:
                              additionalProperties:
                                type: string
                              description: Options are passed to the overlay's installer,
                                as text.
                              maxProperties: 32
                              type: object
                          type: object
                        platform:
                          description: Platform is the Talos platform, such as nocloud.
                            Defaults to metal.
                          maxLength: 63
                          type: string
                        schematic:
                          description: Schematic is a whole Image Factory schematic.
                          properties:
                            customization:
                              description: Customization is what the image adds to
                                Talos.
                              properties:
                                bootloader:
                                  description: Bootloader is dual-boot, sd-boot or
                                    grub. By default the factory chooses.
                                  enum:
                                  - dual-boot
                                  - sd-boot
                                  - grub
                                  type: string
                                diskImage:
                                  description: DiskImage tunes disk images.
                                  properties:
                                    sectorSize:
                                      description: SectorSize is in bytes. Defaults
                                        to 512.
                                      format: int32
                                      minimum: 512
                                      type: integer
                                  type: object
                                embeddedMachineConfiguration:
                                  description: EmbeddedMachineConfiguration is config
                                    that is built into the image.
                                  maxLength: 65536
                                  type: string
                                extraKernelArgs:
                                  description: ExtraKernelArgs are added to the kernel
                                    command line.
                                  items:
                                    maxLength: 1024
                                    type: string
                                  maxItems: 128
                                  type: array
                                meta:
                                  description: Meta is the initial content of the
                                    META partition.
                                  items:
                                    description: MetaValue is one entry of the META
                                      partition.
                                    properties:
                                      key:
                                        description: Key is the entry's tag.
                                        format: int32
                                        maximum: 255
                                        minimum: 0
                                        type: integer
                                      value:
                                        description: Value is its content.
                                        maxLength: 65536
                                        type: string
                                    required:
                                    - key
                                    - value
                                    type: object
                                  maxItems: 256
                                  type: array
                                secureboot:
                                  description: SecureBoot tunes Secure Boot images.
                                  properties:
                                    enrollKeys:
                                      description: EnrollKeys is off, manual, if-safe
                                        or force.
                                      enum:
                                      - "off"
                                      - manual
                                      - if-safe
                                      - force
                                      type: string
                                    includeWellKnownCertificates:
                                      description: IncludeWellKnownCertificates also
                                        trusts the common UEFI certificates.
                                      type: boolean
                                  type: object
                                systemExtensions:
                                  description: SystemExtensions are the extensions
                                    to include.
                                  properties:
                                    officialExtensions:
                                      description: OfficialExtensions are names such
                                        as siderolabs/iscsi-tools.
                                      items:
                                        maxLength: 253
                                        type: string
                                      maxItems: 128
                                      type: array
                                  type: object
                              type: object
                            overlay:
                              description: Overlay adds support for a single-board
                                computer.
                              properties:
                                image:
                                  description: Image holds the overlay, such as siderolabs/sbc-raspberrypi.
                                  maxLength: 253
                                  type: string
                                name:
                                  description: Name is the board, such as rpi_generic.
                                  maxLength: 253
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  description: Options are passed to the overlay's
                                    installer, as text.
                                  maxProperties: 32
                                  type: object
                              type: object
                          type: object
                        schematicID:
                          description: SchematicID names a schematic that the factory
                            already has.
                          maxLength: 64
                          pattern: ^[0-9a-fA-F]{64}$
                          type: string
                        secureBoot:
                          description: |-
                            SecureBoot picks the signed image. Defaults to false. It must match how
                            the machine boots.
                          type: boolean
                      type: object
                    install:
                      description: |-
                        Install says which disk Talos is installed on, erasing it. A change does
                        not move a system that is installed.
                      properties:
                        disk:
                          description: Disk is a device path, such as /dev/sda.
                          maxLength: 256
                          type: string
                        diskSelector:
                          description: |-
                            DiskSelector picks the disk by its properties, which unlike device names
                            do not change between boots. It must match exactly one disk.
                          minProperties: 1
                          properties:
                            busPath:
                              description: BusPath is the disk's place on its bus.
                              maxLength: 256
                              type: string
                            modalias:
                              description: Modalias is the kernel's module alias for
                                the device.
                              maxLength: 256
                              type: string
                            model:
                              description: Model is the model name, in which * matches
                                anything.
                              maxLength: 256
                              type: string
                            serial:
                              description: Serial is the serial number.
                              maxLength: 256
                              type: string
                            size:
                              description: Size is a size with an optional comparison,
                                such as ">= 500GB".
                              maxLength: 32
                              type: string
                            type:
                              description: Type is ssd, hdd, nvme or sd.
                              enum:
                              - ssd
                              - hdd
                              - nvme
                              - sd
                              type: string
                            uuid:
                              description: UUID is the disk's own UUID.
                              maxLength: 256
                              type: string
                            wwid:
                              description: WWID is the world wide identifier.
                              maxLength: 256
                              type: string
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set disk or diskSelector, not both
                        rule: '!(has(self.disk) && has(self.diskSelector))'
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels are set on the Kubernetes Node. A change
                        needs no reboot.
                      maxProperties: 128
                      type: object
                    nameservers:
                      description: |-
                        Nameservers are the IP addresses of DNS servers. By default they come from
                        DHCP or from Talos. A change needs no reboot.
                      items:
                        maxLength: 45
                        type: string
                      maxItems: 16
                      type: array
                    network:
                      description: |-
                        Network configures links. By default every physical link uses DHCP. A
                        change needs no reboot, and undoes itself if it cuts the machine off.
                      properties:
                        interfaces:
                          description: |-
                            Interfaces are the links to configure. Under contract v1.12, a link that
                            is left out no longer uses DHCP; under older ones it does.
                          items:
                            description: Interface configures one link.
                            properties:
                              addresses:
                                description: |-
                                  Addresses are static addresses of either IP family, with a prefix length,
                                  such as 192.0.2.11/24.
                                items:
                                  maxLength: 49
                                  type: string
                                maxItems: 32
                                type: array
                              bond:
                                description: Bond makes the link out of several others.
                                properties:
                                  lacpRate:
                                    description: LACPRate is slow or fast, for 802.3ad.
                                      Defaults to the kernel's.
                                    enum:
                                    - slow
                                    - fast
                                    type: string
                                  links:
                                    description: Links are the names or MAC addresses
                                      of its members.
                                    items:
                                      maxLength: 127
                                      type: string
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                  miimon:
                                    description: |-
                                      MIIMon is how often members are checked, in milliseconds. Defaults to 100.
                                      Under 802.3ad, a member must be up or down for twice as long to count as so.
                                    format: int32
                                    maximum: 60000
                                    minimum: 1
                                    type: integer
                                  mode:
                                    description: |-
                                      Mode is how traffic is spread. Defaults to active-backup, which needs
                                      nothing of the switch.
                                    enum:
                                    - active-backup
                                    - 802.3ad
                                    - balance-rr
                                    - balance-xor
                                    - broadcast
                                    - balance-tlb
                                    - balance-alb
                                    type: string
                                  xmitHashPolicy:
                                    description: XmitHashPolicy picks a member for
                                      each packet. Defaults to the kernel's.
                                    enum:
                                    - layer2
                                    - layer3+4
                                    - layer2+3
                                    - encap2+3
                                    - encap3+4
                                    type: string
                                required:
                                - links
                                type: object
                              bridge:
                                description: Bridge makes the link a bridge.
                                properties:
                                  links:
                                    description: Links are the names of its ports
                                      or, from contract v1.9, their MAC addresses.
                                    items:
                                      maxLength: 127
                                      type: string
                                    maxItems: 64
                                    type: array
                                  stp:
                                    description: STP turns on the spanning tree protocol.
                                    type: boolean
                                type: object
                              dhcp:
                                description: |-
                                  DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                  addresses or VLANs, and is no part of a bond or bridge.
                                type: boolean
                              gateway:
                                description: Gateway is the router for the default
                                  route of its IP family.
                                maxLength: 45
                                type: string
                              gateway6:
                                description: Gateway6 is the IPv6 router, on a link
                                  whose gateway is the IPv4 one.
                                maxLength: 45
                                type: string
                              mac:
                                description: MAC picks the link by hardware address.
                                maxLength: 17
                                type: string
                              mtu:
                                description: MTU is the largest packet, in bytes.
                                  Defaults to the link's own.
                                format: int32
                                maximum: 65535
                                minimum: 68
                                type: integer
                              name:
                                description: |-
                                  Name picks the link by name, such as eth0, or names a bond or a bridge.
                                  The names of physical links can change between boots.
                                maxLength: 127
                                type: string
                              routes:
                                description: Routes are further static routes.
                                items:
                                  description: Route is a static route.
                                  properties:
                                    gateway:
                                      description: Gateway is the router. By default
                                        the network is on the link itself.
                                      maxLength: 45
                                      type: string
                                    metric:
                                      description: Metric ranks routes to one network,
                                        lowest first.
                                      format: int32
                                      minimum: 0
                                      type: integer
                                    network:
                                      description: Network is the destination, such
                                        as 198.51.100.0/24.
                                      maxLength: 43
                                      type: string
                                  required:
                                  - network
                                  type: object
                                maxItems: 64
                                type: array
                              vlans:
                                description: VLANs are tagged networks on the link.
                                items:
                                  description: VLAN is a tagged network on a link.
                                  properties:
                                    addresses:
                                      description: |-
                                        Addresses are static addresses of either IP family, with a prefix length,
                                        such as 192.0.2.11/24.
                                      items:
                                        maxLength: 49
                                        type: string
                                      maxItems: 32
                                      type: array
                                    dhcp:
                                      description: |-
                                        DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                        addresses or VLANs, and is no part of a bond or bridge.
                                      type: boolean
                                    gateway:
                                      description: Gateway is the router for the default
                                        route of its IP family.
                                      maxLength: 45
                                      type: string
                                    gateway6:
                                      description: Gateway6 is the IPv6 router, on
                                        a link whose gateway is the IPv4 one.
                                      maxLength: 45
                                      type: string
                                    id:
                                      description: ID is the tag.
                                      format: int32
                                      maximum: 4094
                                      minimum: 1
                                      type: integer
                                    mtu:
                                      description: MTU is the largest packet, in bytes.
                                        Defaults to the link's own.
                                      format: int32
                                      maximum: 65535
                                      minimum: 68
                                      type: integer
                                    routes:
                                      description: Routes are further static routes.
                                      items:
                                        description: Route is a static route.
                                        properties:
                                          gateway:
                                            description: Gateway is the router. By
                                              default the network is on the link itself.
                                            maxLength: 45
                                            type: string
                                          metric:
                                            description: Metric ranks routes to one
                                              network, lowest first.
                                            format: int32
                                            minimum: 0
                                            type: integer
                                          network:
                                            description: Network is the destination,
                                              such as 198.51.100.0/24.
                                            maxLength: 43
                                            type: string
                                        required:
                                        - network
                                        type: object
                                      maxItems: 64
                                      type: array
                                  required:
                                  - id
                                  type: object
                                maxItems: 64
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: set name or mac
                              rule: has(self.name) != has(self.mac)
                            - message: set bond or bridge, not both
                              rule: '!(has(self.bond) && has(self.bridge))'
                          maxItems: 64
                          type: array
                      type: object
                    patches:
                      description: |-
                        Patches are Talos machine config patches, applied in order after those of
                        the outer layers. What a change costs depends on the fields it touches.
                      items:
                        description: |-
                          Patch is a Talos machine config patch: a strategic merge of one or more
                          documents, or a JSON 6902 list of operations. It may not change CAs, tokens,
                          the identity of the cluster or machine, or the version in an image tag.
                        properties:
                          configMapRef:
                            description: ConfigMapRef holds the patch for the operator.
                              The key defaults to patch.yaml.
                            properties:
                              key:
                                description: Key is that of the entry.
                                maxLength: 253
                                type: string
                              name:
                                description: Name is that of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          file:
                            description: |-
                              File is the path of the patch, relative to the cluster file. It may be
                              encrypted with SOPS.
                            maxLength: 4096
                            type: string
                            x-kubernetes-validations:
                            - message: the operator reads no file; lemnos compile
                                bootstrap resolves this one
                              rule: "false"
                          inline:
                            description: Inline is the text of the patch.
                            maxLength: 1048576
                            type: string
                          late:
                            description: Late applies the patch after the node's own
                              patches.
                            type: boolean
                          secretRef:
                            description: |-
                              SecretRef holds the patch for the operator, which shows none of its values.
                              The key defaults to patch.yaml.
                            properties:
                              key:
                                description: Key is that of the entry.
                                maxLength: 253
                                type: string
                              name:
                                description: Name is that of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          target:
                            description: |-
                              Target is the document that JSON 6902 operations apply to. Defaults to
                              the v1alpha1 document.
                            properties:
                              kind:
                                description: Kind is the document's kind, such as
                                  UserVolumeConfig.
                                maxLength: 63
                                type: string
                              name:
                                description: Name is its name, for the kinds that
                                  have one.
                                maxLength: 253
                                type: string
                            required:
                            - kind
                            type: object
                          template:
                            description: Template expands the patch as a Go template,
                              for each node.
                            type: boolean
                        type: object
                        x-kubernetes-validations:
                        - message: set file, inline, secretRef or configMapRef
                          rule: has(self.file) || has(self.inline) || has(self.secretRef)
                            || has(self.configMapRef)
                      maxItems: 128
                      type: array
                    profiles:
                      description: Profiles names the profiles that this one builds
                        on.
                      items:
                        maxLength: 63
                        type: string
                      maxItems: 16
                      type: array
                    registryMirrors:
                      additionalProperties:
                        description: RegistryMirror is where to pull one registry's
                          images from.
                        properties:
                          endpoints:
                            description: Endpoints are URLs, tried in order. None
                              removes an outer layer's mirror.
                            items:
                              maxLength: 2048
                              type: string
                            maxItems: 16
                            type: array
                          overridePath:
                            description: OverridePath uses each endpoint's path as
                              it is, without adding /v2.
                            type: boolean
                          skipFallback:
                            description: SkipFallback never turns to the registry
                              itself. It needs Talos 1.9.
                            type: boolean
                        type: object
                      description: |-
                        RegistryMirrors says where to pull images from in place of each registry,
                        such as docker.io, or of all with "*". A change needs no reboot.
                      maxProperties: 64
                      type: object
                    setHostname:
                      description: |-
                        SetHostname makes a node's name its hostname. Defaults to true. With
                        false the hostname is left to patches, DHCP or Talos.
                      type: boolean
                    taints:
                      additionalProperties:
                        type: string
                      description: |-
                        Taints are set on the Kubernetes Node, each as "value:Effect" or "Effect".
                        They need Talos 1.6. A change needs no reboot.
                      maxProperties: 128
                      type: object
                    talosVersion:
                      description: |-
                        TalosVersion is the Talos release, such as v1.12.6. It is required on the
                        cluster; set it on a pool or node to hold that back. Changing it is an
                        upgrade, which reboots.
                      maxLength: 64
                      type: string
                    values:
                      additionalProperties:
                        type: string
                      description: Values are what templates see as .Values.
                      maxProperties: 1024
                      type: object
                  type: object
                description: |-
                  Profiles are named machine settings. They apply after those of the
                  control plane or pool that lists them, and before a node's own.
                maxProperties: 256
                type: object
              registryMirrors:
                additionalProperties:
                  description: RegistryMirror is where to pull one registry's images
                    from.
                  properties:
                    endpoints:
                      description: Endpoints are URLs, tried in order. None removes
                        an outer layer's mirror.
                      items:
                        maxLength: 2048
                        type: string
                      maxItems: 16
                      type: array
                    overridePath:
                      description: OverridePath uses each endpoint's path as it is,
                        without adding /v2.
                      type: boolean
                    skipFallback:
                      description: SkipFallback never turns to the registry itself.
                        It needs Talos 1.9.
                      type: boolean
                  type: object
                description: |-
                  RegistryMirrors says where to pull images from in place of each registry,
                  such as docker.io, or of all with "*". A change needs no reboot.
                maxProperties: 64
                type: object
              role:
                description: |-
                  Role is management for the cluster that the operator runs on, whose runs
                  then tolerate control planes and cordons. The default is tenant.
                enum:
                - management
                - tenant
                type: string
              rollout:
                description: Rollout sets the pace of changes to running nodes.
                properties:
                  approval:
                    description: |-
                      Approval is for the operator. With manual, a run that changes or disturbs a
                      running node waits for approval. The default is auto.
                    enum:
                    - auto
                    - manual
                    type: string
                  drainTimeout:
                    description: |-
                      DrainTimeout stops the rollout when a drain has taken this long. Nothing
                      is forced. The default, "0", waits for as long as it takes.
                    maxLength: 32
                    type: string
                  gates:
                    description: Gates must all hold before each node is rebooted,
                      restarted or removed.
                    items:
                      description: |-
                        Gate is a check between the nodes of a rollout. It has either nodeCondition,
                        or object and expression.
                      properties:
                        expression:
                          description: |-
                            Expression is CEL that must be true for each selected object. It can use
                            "object", and "node", the name of the Node that is next.
                          maxLength: 4096
                          type: string
                        name:
                          description: Name is what messages and --skip call the gate.
                          maxLength: 63
                          type: string
                        nodeCondition:
                          description: NodeCondition must hold on every Node of the
                            pool that is not being worked on.
                          properties:
                            status:
                              description: |-
                                Status is "True", the default, or "False". A Node without the condition
                                counts as False.
                              enum:
                              - "True"
                              - "False"
                              type: string
                            type:
                              description: Type is the condition, such as DiskPressure.
                              maxLength: 316
                              type: string
                          required:
                          - type
                          type: object
                        object:
                          description: |-
                            Object selects what the expression looks at. The gate is shut while
                            nothing matches.
                          properties:
                            apiVersion:
                              description: APIVersion is the group and version, such
                                as ceph.rook.io/v1.
                              maxLength: 320
                              type: string
                            kind:
                              description: Kind is any kind but Secret.
                              maxLength: 63
                              type: string
                            labelSelector:
                              description: LabelSelector is written as for kubectl,
                                such as "app=db,tier!=test".
                              maxLength: 1024
                              type: string
                            name:
                              description: Name defaults to all names.
                              maxLength: 253
                              type: string
                            namespace:
                              description: Namespace defaults to all namespaces.
                              maxLength: 63
                              type: string
                          required:
                          - apiVersion
                          - kind
                          type: object
                      required:
                      - name
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      MaxUnavailable is how many workers of a pool are worked on at once, after
                      its canary: a count, or a percentage that is rounded down. The default,
                      and the least, is 1. Control planes always go one at a time.
                    x-kubernetes-int-or-string: true
                  settle:
                    description: |-
                      Settle is how long a node must stay healthy after a reboot or restart
                      before the next takes its place, such as "2m". The default is no wait.
                    maxLength: 32
                    type: string
                type: object
              secrets:
                description: Secrets says where the cluster's CAs and tokens are.
                properties:
                  file:
                    description: |-
                      File is in the format of `talosctl gen secrets`, plain or encrypted with
                      SOPS, and relative to the cluster file. Defaults to secrets.sops.yaml or
                      secrets.yaml. A missing file is an error: it is never generated again.
                    maxLength: 4096
                    type: string
                    x-kubernetes-validations:
                    - message: the operator reads no file; lemnos compile bootstrap
                        resolves this one
                      rule: "false"
                  generate:
                    description: |-
                      Generate has the operator make the secrets of a new cluster, once. The
                      command line ignores it.
                    type: boolean
                  secretRef:
                    description: |-
                      SecretRef seeds the Secret in which the operator keeps the secrets. Its key
                      defaults to secrets.yaml. The command line ignores it.
                    properties:
                      key:
                        description: Key is that of the entry.
                        maxLength: 253
                        type: string
                      name:
                        description: Name is that of the object.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set secretRef or generate, not both
                  rule: '!(has(self.secretRef) && has(self.generate) && self.generate)'
              serviceSubnets:
                description: |-
                  ServiceSubnets are the ranges that Services take addresses from, at most
                  one per IP family. Defaults to 10.96.0.0/12, or 10.95.0.0/16 under a hosted
                  control plane. A running cluster cannot change it.
                items:
                  maxLength: 43
                  type: string
                maxItems: 2
                type: array
                x-kubernetes-validations:
                - message: each of serviceSubnets must be a range, such as 10.0.0.0/16
                  rule: self.all(s, isCIDR(s) || s.contains('{{'))
              setHostname:
                description: |-
                  SetHostname makes a node's name its hostname. Defaults to true. With
                  false the hostname is left to patches, DHCP or Talos.
                type: boolean
              suspend:
                description: |-
                  Suspend stops the operator's run at a safe point, and starts no other but a
                  backup, a restore or a reset. The status and the credentials are kept current.
                type: boolean
              taints:
                additionalProperties:
                  type: string
                description: |-
                  Taints are set on the Kubernetes Node, each as "value:Effect" or "Effect".
                  They need Talos 1.6. A change needs no reboot.
                maxProperties: 128
                type: object
              talosEndpoints:
                description: |-
                  TalosEndpoints are the hosts, each with an optional port, through which
                  the Talos API of the nodes is reached. Each leads to a control plane, and
                  none may be a VIP. By default nodes are dialled at their own address.
                  Machine configs do not depend on this field.
                items:
                  maxLength: 260
                  type: string
                maxItems: 16
                type: array
              talosVersion:
                description: |-
                  TalosVersion is the Talos release, such as v1.12.6. It is required on the
                  cluster; set it on a pool or node to hold that back. Changing it is an
                  upgrade, which reboots.
                maxLength: 64
                type: string
              template:
                description: |-
                  Template expands each text field of this spec as a Go template that sees
                  the cluster's .Values, so that a name or an address can stay encrypted.
                  Patches have a switch of their own.
                type: boolean
              values:
                additionalProperties:
                  type: string
                description: Values are what templates see as .Values.
                maxProperties: 1024
                type: object
              valuesFrom:
                description: |-
                  ValuesFrom supplies secret values for templates. A later source wins, and
                  values wins over them all.
                items:
                  description: ValuesSource supplies values that are never shown in
                    a plan, diff or error.
                  properties:
                    file:
                      description: |-
                        File is a YAML mapping of names to text, relative to the cluster file. It
                        may be encrypted with SOPS.
                      maxLength: 4096
                      type: string
                      x-kubernetes-validations:
                      - message: the operator reads no file; lemnos compile bootstrap
                          resolves this one
                        rule: "false"
                    key:
                      description: |-
                        Key, if set, takes the whole file, of any format, as the value of that
                        name. Of a Secret it takes that one entry.
                      maxLength: 253
                      type: string
                    secretRef:
                      description: SecretRef gives the operator each entry of a Secret
                        as a value.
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
                  x-kubernetes-validations:
                  - message: set file or secretRef
                    rule: has(self.file) != has(self.secretRef)
                maxItems: 64
                type: array
              workers:
                description: Workers are the pools of machines that run workloads.
                items:
                  description: |-
                    Pool is a group of workers that share settings. It either lists its nodes or
                    gives a count.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: |-
                        Annotations are set on the Kubernetes Node. They need Talos 1.8. A change
                        needs no reboot.
                      maxProperties: 128
                      type: object
                    autoscaling:
                      description: Autoscaling leaves the count to cluster-autoscaler,
                        in place of replicas.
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
                    certSANs:
                      description: |-
                        CertSANs are further names and addresses for the certificate of the Talos
                        API. A change needs no reboot.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 128
                      type: array
                    hardeningProfiles:
                      description: |-
                        HardeningProfiles names HardeningProfiles, which apply before any patch. Like
                        patches, they add to those of the outer layers.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 16
                      type: array
                    healthCheck:
                      description: HealthCheck, if set, replaces counted machines
                        that stay down.
                      properties:
                        maxUnhealthy:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            MaxUnhealthy is how many machines may be unhealthy before none is replaced any
                            more: a count, or a percentage that is rounded up. The default is 40%.
                          x-kubernetes-int-or-string: true
                        nodeStartupTimeout:
                          description: NodeStartupTimeout is how long a new VM has
                            to become a Ready Node. The default is "20m".
                          maxLength: 32
                          type: string
                        unhealthyTimeout:
                          description: UnhealthyTimeout is how long a Node may be
                            not Ready after that. The default is "5m".
                          maxLength: 32
                          type: string
                      type: object
                    image:
                      description: |-
                        Image says which Talos image to install. Defaults to the Image Factory's
                        image without extensions. Changing it is an upgrade, which reboots.
                      properties:
                        arch:
                          description: |-
                            Arch is amd64 or arm64. It picks the boot media, and no config depends on
                            it. Defaults to arm64 with an overlay, and else to amd64.
                          enum:
                          - amd64
                          - arm64
                          type: string
                        extensions:
                          description: |-
                            Extensions are official system extensions, such as siderolabs/iscsi-tools.
                            Their order is part of the schematic ID.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 128
                          type: array
                        factory:
                          description: |-
                            Factory is the host of an Image Factory, after http:// if it serves no
                            TLS. Defaults to factory.talos.dev.
                          maxLength: 260
                          type: string
                        installer:
                          description: |-
                            Installer is an image repository to use instead of a factory. Its tag is
                            always talosVersion.
                          maxLength: 512
                          type: string
                        kernelArgs:
                          description: KernelArgs are added to the kernel command
                            line.
                          items:
                            maxLength: 1024
                            type: string
                          maxItems: 128
                          type: array
                        overlay:
                          description: Overlay adds support for a single-board computer.
                            {} removes an outer one.
                          properties:
                            image:
                              description: Image holds the overlay, such as siderolabs/sbc-raspberrypi.
                              maxLength: 253
                              type: string
                            name:
                              description: Name is the board, such as rpi_generic.
                              maxLength: 253
                              type: string
                            options:
                              additionalProperties:
                                type: string
                              description: Options are passed to the overlay's installer,
                                as text.
                              maxProperties: 32
                              type: object
                          type: object
                        platform:
                          description: Platform is the Talos platform, such as nocloud.
                            Defaults to metal.
                          maxLength: 63
                          type: string
                        schematic:
                          description: Schematic is a whole Image Factory schematic.
                          properties:
                            customization:
                              description: Customization is what the image adds to
                                Talos.
                              properties:
                                bootloader:
                                  description: Bootloader is dual-boot, sd-boot or
                                    grub. By default the factory chooses.
                                  enum:
                                  - dual-boot
                                  - sd-boot
                                  - grub
                                  type: string
                                diskImage:
                                  description: DiskImage tunes disk images.
                                  properties:
                                    sectorSize:
                                      description: SectorSize is in bytes. Defaults
                                        to 512.
                                      format: int32
                                      minimum: 512
                                      type: integer
                                  type: object
                                embeddedMachineConfiguration:
                                  description: EmbeddedMachineConfiguration is config
                                    that is built into the image.
                                  maxLength: 65536
                                  type: string
                                extraKernelArgs:
                                  description: ExtraKernelArgs are added to the kernel
                                    command line.
                                  items:
                                    maxLength: 1024
                                    type: string
                                  maxItems: 128
                                  type: array
                                meta:
                                  description: Meta is the initial content of the
                                    META partition.
                                  items:
                                    description: MetaValue is one entry of the META
                                      partition.
                                    properties:
                                      key:
                                        description: Key is the entry's tag.
                                        format: int32
                                        maximum: 255
                                        minimum: 0
                                        type: integer
                                      value:
                                        description: Value is its content.
                                        maxLength: 65536
                                        type: string
                                    required:
                                    - key
                                    - value
                                    type: object
                                  maxItems: 256
                                  type: array
                                secureboot:
                                  description: SecureBoot tunes Secure Boot images.
                                  properties:
                                    enrollKeys:
                                      description: EnrollKeys is off, manual, if-safe
                                        or force.
                                      enum:
                                      - "off"
                                      - manual
                                      - if-safe
                                      - force
                                      type: string
                                    includeWellKnownCertificates:
                                      description: IncludeWellKnownCertificates also
                                        trusts the common UEFI certificates.
                                      type: boolean
                                  type: object
                                systemExtensions:
                                  description: SystemExtensions are the extensions
                                    to include.
                                  properties:
                                    officialExtensions:
                                      description: OfficialExtensions are names such
                                        as siderolabs/iscsi-tools.
                                      items:
                                        maxLength: 253
                                        type: string
                                      maxItems: 128
                                      type: array
                                  type: object
                              type: object
                            overlay:
                              description: Overlay adds support for a single-board
                                computer.
                              properties:
                                image:
                                  description: Image holds the overlay, such as siderolabs/sbc-raspberrypi.
                                  maxLength: 253
                                  type: string
                                name:
                                  description: Name is the board, such as rpi_generic.
                                  maxLength: 253
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  description: Options are passed to the overlay's
                                    installer, as text.
                                  maxProperties: 32
                                  type: object
                              type: object
                          type: object
                        schematicID:
                          description: SchematicID names a schematic that the factory
                            already has.
                          maxLength: 64
                          pattern: ^[0-9a-fA-F]{64}$
                          type: string
                        secureBoot:
                          description: |-
                            SecureBoot picks the signed image. Defaults to false. It must match how
                            the machine boots.
                          type: boolean
                      type: object
                    install:
                      description: |-
                        Install says which disk Talos is installed on, erasing it. A change does
                        not move a system that is installed.
                      properties:
                        disk:
                          description: Disk is a device path, such as /dev/sda.
                          maxLength: 256
                          type: string
                        diskSelector:
                          description: |-
                            DiskSelector picks the disk by its properties, which unlike device names
                            do not change between boots. It must match exactly one disk.
                          minProperties: 1
                          properties:
                            busPath:
                              description: BusPath is the disk's place on its bus.
                              maxLength: 256
                              type: string
                            modalias:
                              description: Modalias is the kernel's module alias for
                                the device.
                              maxLength: 256
                              type: string
                            model:
                              description: Model is the model name, in which * matches
                                anything.
                              maxLength: 256
                              type: string
                            serial:
                              description: Serial is the serial number.
                              maxLength: 256
                              type: string
                            size:
                              description: Size is a size with an optional comparison,
                                such as ">= 500GB".
                              maxLength: 32
                              type: string
                            type:
                              description: Type is ssd, hdd, nvme or sd.
                              enum:
                              - ssd
                              - hdd
                              - nvme
                              - sd
                              type: string
                            uuid:
                              description: UUID is the disk's own UUID.
                              maxLength: 256
                              type: string
                            wwid:
                              description: WWID is the world wide identifier.
                              maxLength: 256
                              type: string
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set disk or diskSelector, not both
                        rule: '!(has(self.disk) && has(self.diskSelector))'
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels are set on the Kubernetes Node. A change
                        needs no reboot.
                      maxProperties: 128
                      type: object
                    machineTemplate:
                      description: MachineTemplate says where counted machines come
                        from.
                      properties:
                        spec:
                          description: Spec names the source.
                          properties:
                            azure:
                              description: Azure makes virtual machines in Azure.
                              properties:
                                account:
                                  description: Account is a subscription of your own,
                                    in place of the Location's.
                                  properties:
                                    images:
                                      description: Images are the Talos images that
                                        have been uploaded to the account.
                                      items:
                                        description: CloudImage is one image of the
                                          Image Factory, in a cloud.
                                        properties:
                                          arch:
                                            description: Arch is amd64, the default,
                                              or arm64.
                                            enum:
                                            - amd64
                                            - arm64
                                            type: string
                                          id:
                                            description: ID is a Hetzner snapshot's
                                              number, or an Azure image's resource
                                              ID.
                                            maxLength: 1024
                                            minLength: 1
                                            type: string
                                          schematicID:
                                            description: SchematicID defaults to that
                                              of the image without extensions.
                                            pattern: ^[0-9a-f]{64}$
                                            type: string
                                          talosVersion:
                                            description: TalosVersion is a release,
                                              such as v1.12.6.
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
                                      description: SubnetID is the resource ID of
                                        the subnet. Machines get no public address.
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
                                  description: DiskSize is that of the system disk.
                                    The default is 32Gi.
                                  pattern: ^[1-9][0-9]{0,3}Gi$
                                  type: string
                                location:
                                  description: Location names one for this backend
                                    that is open to the cluster's namespace.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                                size:
                                  description: Size is a name, such as Standard_D4s_v5.
                                  pattern: ^[A-Za-z][-_A-Za-z0-9]{0,63}$
                                  type: string
                                zone:
                                  description: Zone is an availability zone of the
                                    region, such as "1".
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
                                  description: Account is a project of your own, in
                                    place of the Location's.
                                  properties:
                                    firewallIDs:
                                      description: FirewallIDs apply to every server.
                                      items:
                                        format: int64
                                        type: integer
                                      maxItems: 5
                                      type: array
                                    images:
                                      description: Images are the Talos images that
                                        have been uploaded to the account.
                                      items:
                                        description: CloudImage is one image of the
                                          Image Factory, in a cloud.
                                        properties:
                                          arch:
                                            description: Arch is amd64, the default,
                                              or arm64.
                                            enum:
                                            - amd64
                                            - arm64
                                            type: string
                                          id:
                                            description: ID is a Hetzner snapshot's
                                              number, or an Azure image's resource
                                              ID.
                                            maxLength: 1024
                                            minLength: 1
                                            type: string
                                          schematicID:
                                            description: SchematicID defaults to that
                                              of the image without extensions.
                                            pattern: ^[0-9a-f]{64}$
                                            type: string
                                          talosVersion:
                                            description: TalosVersion is a release,
                                              such as v1.12.6.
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
                                      description: NetworkID is a private network.
                                        With one, servers are reached at their address
                                        in it.
                                      format: int64
                                      minimum: 1
                                      type: integer
                                    private:
                                      description: Private gives servers no public
                                        address. It takes a network.
                                      type: boolean
                                    region:
                                      description: Region is what Hetzner calls a
                                        location, such as fsn1.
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
                                    rule: '!has(self.private) || !self.private ||
                                      has(self.networkID)'
                                location:
                                  description: Location names one for this backend
                                    that is open to the cluster's namespace.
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
                              description: Hosts takes machines from the inventory
                                of Hosts.
                              properties:
                                selector:
                                  description: Selector picks Hosts by label. By default
                                    any will do.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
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
                                  description: BlockSize is what that disk shows the
                                    guest. The default is KubeVirt's.
                                  properties:
                                    logical:
                                      description: Logical must be 512 for the usual
                                        Talos images.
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
                                  description: DiskSize is that of the system disk.
                                    The default is 20Gi.
                                  pattern: ^[1-9][0-9]{0,4}(Gi|Ti)$
                                  type: string
                                instanceType:
                                  description: InstanceType names a VirtualMachineClusterInstancetype,
                                    such as u1.large.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                                location:
                                  description: Location names one for this backend
                                    that is open to the cluster's namespace.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                                memory:
                                  description: Memory is a size, such as 4Gi.
                                  pattern: ^[1-9][0-9]{0,6}(Mi|Gi|Ti)$
                                  type: string
                                scheduling:
                                  description: Scheduling places the VirtualMachines
                                    among the management cluster's Nodes.
                                  properties:
                                    nodeSelector:
                                      additionalProperties:
                                        type: string
                                      description: NodeSelector adds to the Location's,
                                        which wins.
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
                                      description: Tolerations are the keys of taints
                                        to tolerate. The Location must list each.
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
                                rule: 'has(self.instanceType) ? !has(self.cpus) &&
                                  !has(self.memory) : has(self.cpus) && has(self.memory)'
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of hosts, kubevirt, hetzner and
                              azure
                            rule: '[has(self.hosts), has(self.kubevirt), has(self.hetzner),
                              has(self.azure)].exists_one(set, set)'
                      type: object
                    name:
                      description: Name identifies the pool.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: a pool's name must be a DNS name in lower case, and
                          not controlplane
                        rule: self != 'controlplane' && self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$|[{][{]')
                    nameservers:
                      description: |-
                        Nameservers are the IP addresses of DNS servers. By default they come from
                        DHCP or from Talos. A change needs no reboot.
                      items:
                        maxLength: 45
                        type: string
                      maxItems: 16
                      type: array
                    network:
                      description: |-
                        Network configures links. By default every physical link uses DHCP. A
                        change needs no reboot, and undoes itself if it cuts the machine off.
                      properties:
                        interfaces:
                          description: |-
                            Interfaces are the links to configure. Under contract v1.12, a link that
                            is left out no longer uses DHCP; under older ones it does.
                          items:
                            description: Interface configures one link.
                            properties:
                              addresses:
                                description: |-
                                  Addresses are static addresses of either IP family, with a prefix length,
                                  such as 192.0.2.11/24.
                                items:
                                  maxLength: 49
                                  type: string
                                maxItems: 32
                                type: array
                              bond:
                                description: Bond makes the link out of several others.
                                properties:
                                  lacpRate:
                                    description: LACPRate is slow or fast, for 802.3ad.
                                      Defaults to the kernel's.
                                    enum:
                                    - slow
                                    - fast
                                    type: string
                                  links:
                                    description: Links are the names or MAC addresses
                                      of its members.
                                    items:
                                      maxLength: 127
                                      type: string
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                  miimon:
                                    description: |-
                                      MIIMon is how often members are checked, in milliseconds. Defaults to 100.
                                      Under 802.3ad, a member must be up or down for twice as long to count as so.
                                    format: int32
                                    maximum: 60000
                                    minimum: 1
                                    type: integer
                                  mode:
                                    description: |-
                                      Mode is how traffic is spread. Defaults to active-backup, which needs
                                      nothing of the switch.
                                    enum:
                                    - active-backup
                                    - 802.3ad
                                    - balance-rr
                                    - balance-xor
                                    - broadcast
                                    - balance-tlb
                                    - balance-alb
                                    type: string
                                  xmitHashPolicy:
                                    description: XmitHashPolicy picks a member for
                                      each packet. Defaults to the kernel's.
                                    enum:
                                    - layer2
                                    - layer3+4
                                    - layer2+3
                                    - encap2+3
                                    - encap3+4
                                    type: string
                                required:
                                - links
                                type: object
                              bridge:
                                description: Bridge makes the link a bridge.
                                properties:
                                  links:
                                    description: Links are the names of its ports
                                      or, from contract v1.9, their MAC addresses.
                                    items:
                                      maxLength: 127
                                      type: string
                                    maxItems: 64
                                    type: array
                                  stp:
                                    description: STP turns on the spanning tree protocol.
                                    type: boolean
                                type: object
                              dhcp:
                                description: |-
                                  DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                  addresses or VLANs, and is no part of a bond or bridge.
                                type: boolean
                              gateway:
                                description: Gateway is the router for the default
                                  route of its IP family.
                                maxLength: 45
                                type: string
                              gateway6:
                                description: Gateway6 is the IPv6 router, on a link
                                  whose gateway is the IPv4 one.
                                maxLength: 45
                                type: string
                              mac:
                                description: MAC picks the link by hardware address.
                                maxLength: 17
                                type: string
                              mtu:
                                description: MTU is the largest packet, in bytes.
                                  Defaults to the link's own.
                                format: int32
                                maximum: 65535
                                minimum: 68
                                type: integer
                              name:
                                description: |-
                                  Name picks the link by name, such as eth0, or names a bond or a bridge.
                                  The names of physical links can change between boots.
                                maxLength: 127
                                type: string
                              routes:
                                description: Routes are further static routes.
                                items:
                                  description: Route is a static route.
                                  properties:
                                    gateway:
                                      description: Gateway is the router. By default
                                        the network is on the link itself.
                                      maxLength: 45
                                      type: string
                                    metric:
                                      description: Metric ranks routes to one network,
                                        lowest first.
                                      format: int32
                                      minimum: 0
                                      type: integer
                                    network:
                                      description: Network is the destination, such
                                        as 198.51.100.0/24.
                                      maxLength: 43
                                      type: string
                                  required:
                                  - network
                                  type: object
                                maxItems: 64
                                type: array
                              vlans:
                                description: VLANs are tagged networks on the link.
                                items:
                                  description: VLAN is a tagged network on a link.
                                  properties:
                                    addresses:
                                      description: |-
                                        Addresses are static addresses of either IP family, with a prefix length,
                                        such as 192.0.2.11/24.
                                      items:
                                        maxLength: 49
                                        type: string
                                      maxItems: 32
                                      type: array
                                    dhcp:
                                      description: |-
                                        DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                        addresses or VLANs, and is no part of a bond or bridge.
                                      type: boolean
                                    gateway:
                                      description: Gateway is the router for the default
                                        route of its IP family.
                                      maxLength: 45
                                      type: string
                                    gateway6:
                                      description: Gateway6 is the IPv6 router, on
                                        a link whose gateway is the IPv4 one.
                                      maxLength: 45
                                      type: string
                                    id:
                                      description: ID is the tag.
                                      format: int32
                                      maximum: 4094
                                      minimum: 1
                                      type: integer
                                    mtu:
                                      description: MTU is the largest packet, in bytes.
                                        Defaults to the link's own.
                                      format: int32
                                      maximum: 65535
                                      minimum: 68
                                      type: integer
                                    routes:
                                      description: Routes are further static routes.
                                      items:
                                        description: Route is a static route.
                                        properties:
                                          gateway:
                                            description: Gateway is the router. By
                                              default the network is on the link itself.
                                            maxLength: 45
                                            type: string
                                          metric:
                                            description: Metric ranks routes to one
                                              network, lowest first.
                                            format: int32
                                            minimum: 0
                                            type: integer
                                          network:
                                            description: Network is the destination,
                                              such as 198.51.100.0/24.
                                            maxLength: 43
                                            type: string
                                        required:
                                        - network
                                        type: object
                                      maxItems: 64
                                      type: array
                                  required:
                                  - id
                                  type: object
                                maxItems: 64
                                type: array
                            type: object
                            x-kubernetes-validations:
                            - message: set name or mac
                              rule: has(self.name) != has(self.mac)
                            - message: set bond or bridge, not both
                              rule: '!(has(self.bond) && has(self.bridge))'
                          maxItems: 64
                          type: array
                      type: object
                    nodes:
                      description: Nodes are the pool's machines. A cluster has at
                        most 10,000.
                      items:
                        description: Node is one machine.
                        properties:
                          address:
                            description: |-
                              Address is the IP address of the configured machine. It says where to
                              find the machine; to assign it, use network.interfaces or DHCP.
                            maxLength: 45
                            type: string
                          annotations:
                            additionalProperties:
                              type: string
                            description: |-
                              Annotations are set on the Kubernetes Node. They need Talos 1.8. A change
                              needs no reboot.
                            maxProperties: 128
                            type: object
                          certSANs:
                            description: |-
                              CertSANs are further names and addresses for the certificate of the Talos
                              API. A change needs no reboot.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 128
                            type: array
                          hardeningProfiles:
                            description: |-
                              HardeningProfiles names HardeningProfiles, which apply before any patch. Like
                              patches, they add to those of the outer layers.
                            items:
                              maxLength: 253
                              type: string
                            maxItems: 16
                            type: array
                          image:
                            description: |-
                              Image says which Talos image to install. Defaults to the Image Factory's
                              image without extensions. Changing it is an upgrade, which reboots.
                            properties:
                              arch:
                                description: |-
                                  Arch is amd64 or arm64. It picks the boot media, and no config depends on
                                  it. Defaults to arm64 with an overlay, and else to amd64.
                                enum:
                                - amd64
                                - arm64
                                type: string
                              extensions:
                                description: |-
                                  Extensions are official system extensions, such as siderolabs/iscsi-tools.
                                  Their order is part of the schematic ID.
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 128
                                type: array
                              factory:
                                description: |-
                                  Factory is the host of an Image Factory, after http:// if it serves no
                                  TLS. Defaults to factory.talos.dev.
                                maxLength: 260
                                type: string
                              installer:
                                description: |-
                                  Installer is an image repository to use instead of a factory. Its tag is
                                  always talosVersion.
                                maxLength: 512
                                type: string
                              kernelArgs:
                                description: KernelArgs are added to the kernel command
                                  line.
                                items:
                                  maxLength: 1024
                                  type: string
                                maxItems: 128
                                type: array
                              overlay:
                                description: Overlay adds support for a single-board
                                  computer. {} removes an outer one.
                                properties:
                                  image:
                                    description: Image holds the overlay, such as
                                      siderolabs/sbc-raspberrypi.
                                    maxLength: 253
                                    type: string
                                  name:
                                    description: Name is the board, such as rpi_generic.
                                    maxLength: 253
                                    type: string
                                  options:
                                    additionalProperties:
                                      type: string
                                    description: Options are passed to the overlay's
                                      installer, as text.
                                    maxProperties: 32
                                    type: object
                                type: object
                              platform:
                                description: Platform is the Talos platform, such
                                  as nocloud. Defaults to metal.
                                maxLength: 63
                                type: string
                              schematic:
                                description: Schematic is a whole Image Factory schematic.
                                properties:
                                  customization:
                                    description: Customization is what the image adds
                                      to Talos.
                                    properties:
                                      bootloader:
                                        description: Bootloader is dual-boot, sd-boot
                                          or grub. By default the factory chooses.
                                        enum:
                                        - dual-boot
                                        - sd-boot
                                        - grub
                                        type: string
                                      diskImage:
                                        description: DiskImage tunes disk images.
                                        properties:
                                          sectorSize:
                                            description: SectorSize is in bytes. Defaults
                                              to 512.
                                            format: int32
                                            minimum: 512
                                            type: integer
                                        type: object
                                      embeddedMachineConfiguration:
                                        description: EmbeddedMachineConfiguration
                                          is config that is built into the image.
                                        maxLength: 65536
                                        type: string
                                      extraKernelArgs:
                                        description: ExtraKernelArgs are added to
                                          the kernel command line.
                                        items:
                                          maxLength: 1024
                                          type: string
                                        maxItems: 128
                                        type: array
                                      meta:
                                        description: Meta is the initial content of
                                          the META partition.
                                        items:
                                          description: MetaValue is one entry of the
                                            META partition.
                                          properties:
                                            key:
                                              description: Key is the entry's tag.
                                              format: int32
                                              maximum: 255
                                              minimum: 0
                                              type: integer
                                            value:
                                              description: Value is its content.
                                              maxLength: 65536
                                              type: string
                                          required:
                                          - key
                                          - value
                                          type: object
                                        maxItems: 256
                                        type: array
                                      secureboot:
                                        description: SecureBoot tunes Secure Boot
                                          images.
                                        properties:
                                          enrollKeys:
                                            description: EnrollKeys is off, manual,
                                              if-safe or force.
                                            enum:
                                            - "off"
                                            - manual
                                            - if-safe
                                            - force
                                            type: string
                                          includeWellKnownCertificates:
                                            description: IncludeWellKnownCertificates
                                              also trusts the common UEFI certificates.
                                            type: boolean
                                        type: object
                                      systemExtensions:
                                        description: SystemExtensions are the extensions
                                          to include.
                                        properties:
                                          officialExtensions:
                                            description: OfficialExtensions are names
                                              such as siderolabs/iscsi-tools.
                                            items:
                                              maxLength: 253
                                              type: string
                                            maxItems: 128
                                            type: array
                                        type: object
                                    type: object
                                  overlay:
                                    description: Overlay adds support for a single-board
                                      computer.
                                    properties:
                                      image:
                                        description: Image holds the overlay, such
                                          as siderolabs/sbc-raspberrypi.
                                        maxLength: 253
                                        type: string
                                      name:
                                        description: Name is the board, such as rpi_generic.
                                        maxLength: 253
                                        type: string
                                      options:
                                        additionalProperties:
                                          type: string
                                        description: Options are passed to the overlay's
                                          installer, as text.
                                        maxProperties: 32
                                        type: object
                                    type: object
                                type: object
                              schematicID:
                                description: SchematicID names a schematic that the
                                  factory already has.
                                maxLength: 64
                                pattern: ^[0-9a-fA-F]{64}$
                                type: string
                              secureBoot:
                                description: |-
                                  SecureBoot picks the signed image. Defaults to false. It must match how
                                  the machine boots.
                                type: boolean
                            type: object
                          initialAddress:
                            description: |-
                              InitialAddress is the machine's IP address in maintenance mode, if that
                              differs from address.
                            maxLength: 45
                            type: string
                          install:
                            description: |-
                              Install says which disk Talos is installed on, erasing it. A change does
                              not move a system that is installed.
                            properties:
                              disk:
                                description: Disk is a device path, such as /dev/sda.
                                maxLength: 256
                                type: string
                              diskSelector:
                                description: |-
                                  DiskSelector picks the disk by its properties, which unlike device names
                                  do not change between boots. It must match exactly one disk.
                                minProperties: 1
                                properties:
                                  busPath:
                                    description: BusPath is the disk's place on its
                                      bus.
                                    maxLength: 256
                                    type: string
                                  modalias:
                                    description: Modalias is the kernel's module alias
                                      for the device.
                                    maxLength: 256
                                    type: string
                                  model:
                                    description: Model is the model name, in which
                                      * matches anything.
                                    maxLength: 256
                                    type: string
                                  serial:
                                    description: Serial is the serial number.
                                    maxLength: 256
                                    type: string
                                  size:
                                    description: Size is a size with an optional comparison,
                                      such as ">= 500GB".
                                    maxLength: 32
                                    type: string
                                  type:
                                    description: Type is ssd, hdd, nvme or sd.
                                    enum:
                                    - ssd
                                    - hdd
                                    - nvme
                                    - sd
                                    type: string
                                  uuid:
                                    description: UUID is the disk's own UUID.
                                    maxLength: 256
                                    type: string
                                  wwid:
                                    description: WWID is the world wide identifier.
                                    maxLength: 256
                                    type: string
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: set disk or diskSelector, not both
                              rule: '!(has(self.disk) && has(self.diskSelector))'
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are set on the Kubernetes Node. A
                              change needs no reboot.
                            maxProperties: 128
                            type: object
                          mac:
                            description: |-
                              MAC is the hardware address of one of the machine's links. If set, no
                              other machine is given this node's config.
                            maxLength: 17
                            type: string
                          manage:
                            description: |-
                              Manage is how much Lemnos may do to the machine: full, the default;
                              config, to apply its configuration and no more; or none, to only watch.
                            enum:
                            - full
                            - config
                            - none
                            type: string
                          name:
                            description: |-
                              Name is the machine's hostname, and may have dots. Changing it on a node
                              that has joined makes Kubernetes see a new Node.
                            maxLength: 253
                            type: string
                          nameservers:
                            description: |-
                              Nameservers are the IP addresses of DNS servers. By default they come from
                              DHCP or from Talos. A change needs no reboot.
                            items:
                              maxLength: 45
                              type: string
                            maxItems: 16
                            type: array
                          network:
                            description: |-
                              Network configures links. By default every physical link uses DHCP. A
                              change needs no reboot, and undoes itself if it cuts the machine off.
                            properties:
                              interfaces:
                                description: |-
                                  Interfaces are the links to configure. Under contract v1.12, a link that
                                  is left out no longer uses DHCP; under older ones it does.
                                items:
                                  description: Interface configures one link.
                                  properties:
                                    addresses:
                                      description: |-
                                        Addresses are static addresses of either IP family, with a prefix length,
                                        such as 192.0.2.11/24.
                                      items:
                                        maxLength: 49
                                        type: string
                                      maxItems: 32
                                      type: array
                                    bond:
                                      description: Bond makes the link out of several
                                        others.
                                      properties:
                                        lacpRate:
                                          description: LACPRate is slow or fast, for
                                            802.3ad. Defaults to the kernel's.
                                          enum:
                                          - slow
                                          - fast
                                          type: string
                                        links:
                                          description: Links are the names or MAC
                                            addresses of its members.
                                          items:
                                            maxLength: 127
                                            type: string
                                          maxItems: 16
                                          minItems: 1
                                          type: array
                                        miimon:
                                          description: |-
                                            MIIMon is how often members are checked, in milliseconds. Defaults to 100.
                                            Under 802.3ad, a member must be up or down for twice as long to count as so.
                                          format: int32
                                          maximum: 60000
                                          minimum: 1
                                          type: integer
                                        mode:
                                          description: |-
                                            Mode is how traffic is spread. Defaults to active-backup, which needs
                                            nothing of the switch.
                                          enum:
                                          - active-backup
                                          - 802.3ad
                                          - balance-rr
                                          - balance-xor
                                          - broadcast
                                          - balance-tlb
                                          - balance-alb
                                          type: string
                                        xmitHashPolicy:
                                          description: XmitHashPolicy picks a member
                                            for each packet. Defaults to the kernel's.
                                          enum:
                                          - layer2
                                          - layer3+4
                                          - layer2+3
                                          - encap2+3
                                          - encap3+4
                                          type: string
                                      required:
                                      - links
                                      type: object
                                    bridge:
                                      description: Bridge makes the link a bridge.
                                      properties:
                                        links:
                                          description: Links are the names of its
                                            ports or, from contract v1.9, their MAC
                                            addresses.
                                          items:
                                            maxLength: 127
                                            type: string
                                          maxItems: 64
                                          type: array
                                        stp:
                                          description: STP turns on the spanning tree
                                            protocol.
                                          type: boolean
                                      type: object
                                    dhcp:
                                      description: |-
                                        DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                        addresses or VLANs, and is no part of a bond or bridge.
                                      type: boolean
                                    gateway:
                                      description: Gateway is the router for the default
                                        route of its IP family.
                                      maxLength: 45
                                      type: string
                                    gateway6:
                                      description: Gateway6 is the IPv6 router, on
                                        a link whose gateway is the IPv4 one.
                                      maxLength: 45
                                      type: string
                                    mac:
                                      description: MAC picks the link by hardware
                                        address.
                                      maxLength: 17
                                      type: string
                                    mtu:
                                      description: MTU is the largest packet, in bytes.
                                        Defaults to the link's own.
                                      format: int32
                                      maximum: 65535
                                      minimum: 68
                                      type: integer
                                    name:
                                      description: |-
                                        Name picks the link by name, such as eth0, or names a bond or a bridge.
                                        The names of physical links can change between boots.
                                      maxLength: 127
                                      type: string
                                    routes:
                                      description: Routes are further static routes.
                                      items:
                                        description: Route is a static route.
                                        properties:
                                          gateway:
                                            description: Gateway is the router. By
                                              default the network is on the link itself.
                                            maxLength: 45
                                            type: string
                                          metric:
                                            description: Metric ranks routes to one
                                              network, lowest first.
                                            format: int32
                                            minimum: 0
                                            type: integer
                                          network:
                                            description: Network is the destination,
                                              such as 198.51.100.0/24.
                                            maxLength: 43
                                            type: string
                                        required:
                                        - network
                                        type: object
                                      maxItems: 64
                                      type: array
                                    vlans:
                                      description: VLANs are tagged networks on the
                                        link.
                                      items:
                                        description: VLAN is a tagged network on a
                                          link.
                                        properties:
                                          addresses:
                                            description: |-
                                              Addresses are static addresses of either IP family, with a prefix length,
                                              such as 192.0.2.11/24.
                                            items:
                                              maxLength: 49
                                              type: string
                                            maxItems: 32
                                            type: array
                                          dhcp:
                                            description: |-
                                              DHCP asks for an IPv4 address. Defaults to true on a link that has no
                                              addresses or VLANs, and is no part of a bond or bridge.
                                            type: boolean
                                          gateway:
                                            description: Gateway is the router for
                                              the default route of its IP family.
                                            maxLength: 45
                                            type: string
                                          gateway6:
                                            description: Gateway6 is the IPv6 router,
                                              on a link whose gateway is the IPv4
                                              one.
                                            maxLength: 45
                                            type: string
                                          id:
                                            description: ID is the tag.
                                            format: int32
                                            maximum: 4094
                                            minimum: 1
                                            type: integer
                                          mtu:
                                            description: MTU is the largest packet,
                                              in bytes. Defaults to the link's own.
                                            format: int32
                                            maximum: 65535
                                            minimum: 68
                                            type: integer
                                          routes:
                                            description: Routes are further static
                                              routes.
                                            items:
                                              description: Route is a static route.
                                              properties:
                                                gateway:
                                                  description: Gateway is the router.
                                                    By default the network is on the
                                                    link itself.
                                                  maxLength: 45
                                                  type: string
                                                metric:
                                                  description: Metric ranks routes
                                                    to one network, lowest first.
                                                  format: int32
                                                  minimum: 0
                                                  type: integer
                                                network:
                                                  description: Network is the destination,
                                                    such as 198.51.100.0/24.
                                                  maxLength: 43
                                                  type: string
                                              required:
                                              - network
                                              type: object
                                            maxItems: 64
                                            type: array
                                        required:
                                        - id
                                        type: object
                                      maxItems: 64
                                      type: array
                                  type: object
                                  x-kubernetes-validations:
                                  - message: set name or mac
                                    rule: has(self.name) != has(self.mac)
                                  - message: set bond or bridge, not both
                                    rule: '!(has(self.bond) && has(self.bridge))'
                                maxItems: 64
                                type: array
                            type: object
                          patches:
                            description: |-
                              Patches are Talos machine config patches, applied in order after those of
                              the outer layers. What a change costs depends on the fields it touches.
                            items:
                              description: |-
                                Patch is a Talos machine config patch: a strategic merge of one or more
                                documents, or a JSON 6902 list of operations. It may not change CAs, tokens,
                                the identity of the cluster or machine, or the version in an image tag.
                              properties:
                                configMapRef:
                                  description: ConfigMapRef holds the patch for the
                                    operator. The key defaults to patch.yaml.
                                  properties:
                                    key:
                                      description: Key is that of the entry.
                                      maxLength: 253
                                      type: string
                                    name:
                                      description: Name is that of the object.
                                      maxLength: 253
                                      minLength: 1
                                      type: string
                                  required:
                                  - name
                                  type: object
                                file:
                                  description: |-
                                    File is the path of the patch, relative to the cluster file. It may be
                                    encrypted with SOPS.
                                  maxLength: 4096
                                  type: string
                                  x-kubernetes-validations:
                                  - message: the operator reads no file; lemnos compile
                                      bootstrap resolves this one
                                    rule: "false"
                                inline:
                                  description: Inline is the text of the patch.
                                  maxLength: 1048576
                                  type: string
                                late:
                                  description: Late applies the patch after the node's
                                    own patches.
                                  type: boolean
                                secretRef:
                                  description: |-
                                    SecretRef holds the patch for the operator, which shows none of its values.
                                    The key defaults to patch.yaml.
                                  properties:
                                    key:
                                      description: Key is that of the entry.
                                      maxLength: 253
                                      type: string
                                    name:
                                      description: Name is that of the object.
                                      maxLength: 253
                                      minLength: 1
                                      type: string
                                  required:
                                  - name
                                  type: object
                                target:
                                  description: |-
                                    Target is the document that JSON 6902 operations apply to. Defaults to
                                    the v1alpha1 document.
                                  properties:
                                    kind:
                                      description: Kind is the document's kind, such
                                        as UserVolumeConfig.
                                      maxLength: 63
                                      type: string
                                    name:
                                      description: Name is its name, for the kinds
                                        that have one.
                                      maxLength: 253
                                      type: string
                                  required:
                                  - kind
                                  type: object
                                template:
                                  description: Template expands the patch as a Go
                                    template, for each node.
                                  type: boolean
                              type: object
                              x-kubernetes-validations:
                              - message: set file, inline, secretRef or configMapRef
                                rule: has(self.file) || has(self.inline) || has(self.secretRef)
                                  || has(self.configMapRef)
                            maxItems: 128
                            type: array
                          profiles:
                            description: Profiles names the profiles for this machine,
                              in place of its pool's.
                            items:
                              maxLength: 63
                              type: string
                            maxItems: 16
                            type: array
                          registryMirrors:
                            additionalProperties:
                              description: RegistryMirror is where to pull one registry's
                                images from.
                              properties:
                                endpoints:
                                  description: Endpoints are URLs, tried in order.
                                    None removes an outer layer's mirror.
                                  items:
                                    maxLength: 2048
                                    type: string
                                  maxItems: 16
                                  type: array
                                overridePath:
                                  description: OverridePath uses each endpoint's path
                                    as it is, without adding /v2.
                                  type: boolean
                                skipFallback:
                                  description: SkipFallback never turns to the registry
                                    itself. It needs Talos 1.9.
                                  type: boolean
                              type: object
                            description: |-
                              RegistryMirrors says where to pull images from in place of each registry,
                              such as docker.io, or of all with "*". A change needs no reboot.
                            maxProperties: 64
                            type: object
                          runtime:
                            description: |-
                              Runtime is machine, the default, or container. A container is never
                              installed, upgraded, rebooted or wiped, and needs no install disk.
                            enum:
                            - machine
                            - container
                            type: string
                          setHostname:
                            description: |-
                              SetHostname makes a node's name its hostname. Defaults to true. With
                              false the hostname is left to patches, DHCP or Talos.
                            type: boolean
                          taints:
                            additionalProperties:
                              type: string
                            description: |-
                              Taints are set on the Kubernetes Node, each as "value:Effect" or "Effect".
                              They need Talos 1.6. A change needs no reboot.
                            maxProperties: 128
                            type: object
                          talosVersion:
                            description: |-
                              TalosVersion is the Talos release, such as v1.12.6. It is required on the
                              cluster; set it on a pool or node to hold that back. Changing it is an
                              upgrade, which reboots.
                            maxLength: 64
                            type: string
                          uuid:
                            description: |-
                              UUID is the machine's SMBIOS UUID. If set, no other machine is given this
                              node's config.
                            maxLength: 36
                            type: string
                          values:
                            additionalProperties:
                              type: string
                            description: Values are what templates see as .Values.
                            maxProperties: 1024
                            type: object
                          vipLink:
                            description: |-
                              VIPLink is the name or MAC address of the link that carries the VIP on
                              this control plane. Defaults to the declared link whose subnet holds the
                              VIP, or else the physical one. A change needs no reboot.
                            maxLength: 127
                            type: string
                        required:
                        - address
                        - name
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .address
                          message: address must be an IP address
                          rule: isIP(self.address) || self.address.contains('{{')
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    patches:
                      description: |-
                        Patches are Talos machine config patches, applied in order after those of
                        the outer layers. What a change costs depends on the fields it touches.
                      items:
                        description: |-
                          Patch is a Talos machine config patch: a strategic merge of one or more
                          documents, or a JSON 6902 list of operations. It may not change CAs, tokens,
                          the identity of the cluster or machine, or the version in an image tag.
                        properties:
                          configMapRef:
                            description: ConfigMapRef holds the patch for the operator.
                              The key defaults to patch.yaml.
                            properties:
                              key:
                                description: Key is that of the entry.
                                maxLength: 253
                                type: string
                              name:
                                description: Name is that of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          file:
                            description: |-
                              File is the path of the patch, relative to the cluster file. It may be
                              encrypted with SOPS.
                            maxLength: 4096
                            type: string
                            x-kubernetes-validations:
                            - message: the operator reads no file; lemnos compile
                                bootstrap resolves this one
                              rule: "false"
                          inline:
                            description: Inline is the text of the patch.
                            maxLength: 1048576
                            type: string
                          late:
                            description: Late applies the patch after the node's own
                              patches.
                            type: boolean
                          secretRef:
                            description: |-
                              SecretRef holds the patch for the operator, which shows none of its values.
                              The key defaults to patch.yaml.
                            properties:
                              key:
                                description: Key is that of the entry.
                                maxLength: 253
                                type: string
                              name:
                                description: Name is that of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          target:
                            description: |-
                              Target is the document that JSON 6902 operations apply to. Defaults to
                              the v1alpha1 document.
                            properties:
                              kind:
                                description: Kind is the document's kind, such as
                                  UserVolumeConfig.
                                maxLength: 63
                                type: string
                              name:
                                description: Name is its name, for the kinds that
                                  have one.
                                maxLength: 253
                                type: string
                            required:
                            - kind
                            type: object
                          template:
                            description: Template expands the patch as a Go template,
                              for each node.
                            type: boolean
                        type: object
                        x-kubernetes-validations:
                        - message: set file, inline, secretRef or configMapRef
                          rule: has(self.file) || has(self.inline) || has(self.secretRef)
                            || has(self.configMapRef)
                      maxItems: 128
                      type: array
                    profiles:
                      description: Profiles names the profiles for the pool's machines,
                        a later one winning.
                      items:
                        maxLength: 63
                        type: string
                      maxItems: 16
                      type: array
                    registryMirrors:
                      additionalProperties:
                        description: RegistryMirror is where to pull one registry's
                          images from.
                        properties:
                          endpoints:
                            description: Endpoints are URLs, tried in order. None
                              removes an outer layer's mirror.
                            items:
                              maxLength: 2048
                              type: string
                            maxItems: 16
                            type: array
                          overridePath:
                            description: OverridePath uses each endpoint's path as
                              it is, without adding /v2.
                            type: boolean
                          skipFallback:
                            description: SkipFallback never turns to the registry
                              itself. It needs Talos 1.9.
                            type: boolean
                        type: object
                      description: |-
                        RegistryMirrors says where to pull images from in place of each registry,
                        such as docker.io, or of all with "*". A change needs no reboot.
                      maxProperties: 64
                      type: object
                    replaces:
                      description: |-
                        Replaces selects Nodes that do not run Talos. One of them is drained for
                        each machine of the pool that works.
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
                        paused:
                          description: Paused stops the drain that is under way, begins
                            no other, and scales nothing away.
                          type: boolean
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                      - message: select the Nodes by matchLabels or matchExpressions
                        rule: has(self.matchLabels) && size(self.matchLabels) > 0
                          || has(self.matchExpressions) && size(self.matchExpressions)
                          > 0
                    replicas:
                      description: |-
                        Replicas is how many machines to get from machineTemplate. The command
                        line leaves such a pool alone.
                      format: int32
                      maximum: 10000
                      minimum: 0
                      type: integer
                    rollout:
                      description: Rollout overrides the cluster's for this pool.
                      properties:
                        approval:
                          description: |-
                            Approval is for the operator. With manual, a run that changes or disturbs a
                            running node waits for approval. The default is auto.
                          enum:
                          - auto
                          - manual
                          type: string
                        drainTimeout:
                          description: |-
                            DrainTimeout stops the rollout when a drain has taken this long. Nothing
                            is forced. The default, "0", waits for as long as it takes.
                          maxLength: 32
                          type: string
                        gates:
                          description: Gates must all hold before each node is rebooted,
                            restarted or removed.
                          items:
                            description: |-
                              Gate is a check between the nodes of a rollout. It has either nodeCondition,
                              or object and expression.
                            properties:
                              expression:
                                description: |-
                                  Expression is CEL that must be true for each selected object. It can use
                                  "object", and "node", the name of the Node that is next.
                                maxLength: 4096
                                type: string
                              name:
                                description: Name is what messages and --skip call
                                  the gate.
                                maxLength: 63
                                type: string
                              nodeCondition:
                                description: NodeCondition must hold on every Node
                                  of the pool that is not being worked on.
                                properties:
                                  status:
                                    description: |-
                                      Status is "True", the default, or "False". A Node without the condition
                                      counts as False.
                                    enum:
                                    - "True"
                                    - "False"
                                    type: string
                                  type:
                                    description: Type is the condition, such as DiskPressure.
                                    maxLength: 316
                                    type: string
                                required:
                                - type
                                type: object
                              object:
                                description: |-
                                  Object selects what the expression looks at. The gate is shut while
                                  nothing matches.
                                properties:
                                  apiVersion:
                                    description: APIVersion is the group and version,
                                      such as ceph.rook.io/v1.
                                    maxLength: 320
                                    type: string
                                  kind:
                                    description: Kind is any kind but Secret.
                                    maxLength: 63
                                    type: string
                                  labelSelector:
                                    description: LabelSelector is written as for kubectl,
                                      such as "app=db,tier!=test".
                                    maxLength: 1024
                                    type: string
                                  name:
                                    description: Name defaults to all names.
                                    maxLength: 253
                                    type: string
                                  namespace:
                                    description: Namespace defaults to all namespaces.
                                    maxLength: 63
                                    type: string
                                required:
                                - apiVersion
                                - kind
                                type: object
                            required:
                            - name
                            type: object
                          maxItems: 32
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        maxUnavailable:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            MaxUnavailable is how many workers of a pool are worked on at once, after
                            its canary: a count, or a percentage that is rounded down. The default,
                            and the least, is 1. Control planes always go one at a time.
                          x-kubernetes-int-or-string: true
                        settle:
                          description: |-
                            Settle is how long a node must stay healthy after a reboot or restart
                            before the next takes its place, such as "2m". The default is no wait.
                          maxLength: 32
                          type: string
                      type: object
                    setHostname:
                      description: |-
                        SetHostname makes a node's name its hostname. Defaults to true. With
                        false the hostname is left to patches, DHCP or Talos.
                      type: boolean
                    taints:
                      additionalProperties:
                        type: string
                      description: |-
                        Taints are set on the Kubernetes Node, each as "value:Effect" or "Effect".
                        They need Talos 1.6. A change needs no reboot.
                      maxProperties: 128
                      type: object
                    talosVersion:
                      description: |-
                        TalosVersion is the Talos release, such as v1.12.6. It is required on the
                        cluster; set it on a pool or node to hold that back. Changing it is an
                        upgrade, which reboots.
                      maxLength: 64
                      type: string
                    updateStrategy:
                      description: UpdateStrategy says how counted machines get a
                        new Talos or image. The default is in place.
                      properties:
                        maxSurge:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            MaxSurge is how many machines the pool may have beyond its size: a count, or a
                            percentage that is rounded up. The default is 1.
                          x-kubernetes-int-or-string: true
                        maxUnavailable:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            MaxUnavailable is how many working machines it may have below its size: a count,
                            or a percentage that is rounded down. The default is 0, or 1 without a surge.
                          x-kubernetes-int-or-string: true
                        type:
                          description: |-
                            Type is in-place, which upgrades each machine and leaves it on its old
                            machineTemplate, or replace, which makes new machines and removes the old.
                          enum:
                          - in-place
                          - replace
                          type: string
                      required:
                      - type
                      type: object
                      x-kubernetes-validations:
                      - message: maxSurge and maxUnavailable go with the type replace;
                          rollout sets the pace in place
                        rule: self.type == 'replace' || !has(self.maxSurge) && !has(self.maxUnavailable)
                    values:
                      additionalProperties:
                        type: string
                      description: Values are what templates see as .Values.
                      maxProperties: 1024
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set nodes or replicas, not both
                    rule: '!(has(self.nodes) && has(self.replicas))'
                  - message: autoscaling takes the place of nodes and replicas
                    rule: '!has(self.autoscaling) || !has(self.nodes) && !has(self.replicas)'
                  - message: replicas and machineTemplate go together, as do autoscaling
                      and machineTemplate
                    rule: (has(self.replicas) || has(self.autoscaling)) == has(self.machineTemplate)
                  - message: updateStrategy and healthCheck go with machineTemplate
                    rule: has(self.machineTemplate) || !has(self.updateStrategy) &&
                      !has(self.healthCheck)
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - configContract
            - controlPlane
            - kubernetesVersion
            type: object
            x-kubernetes-validations:
            - message: talosVersion is required
              rule: has(self.talosVersion)
            - message: set secrets.secretRef, or for a new cluster secrets.generate;
                lemnos compile bootstrap does that for a cluster file
              rule: has(self.secrets) && (has(self.secrets.secretRef) || has(self.secrets.generate)
                && self.secrets.generate)
            - message: mode import takes the running cluster's secrets in secrets.secretRef,
                not secrets.generate
              rule: '!(has(self.mode) && self.mode == ''import'' && has(self.secrets)
                && has(self.secrets.generate) && self.secrets.generate)'
            - message: talosVersion must be a full version, such as v1.12.6
              rule: '!has(self.talosVersion) || self.talosVersion.matches(''^v?[0-9]+[.][0-9]+[.][0-9]+(-.+)?$|[{][{]'')'
            - message: clusterEndpoint is required
              rule: has(self.clusterEndpoint) || has(self.controlPlane.hosted) ||
                has(self.controlPlane.external)
            - message: a cluster cannot move to or from Cluster API
              rule: self.?capi.?enabled.orValue(false) == oldSelf.?capi.?enabled.orValue(false)
          status:
            default:
              observedGeneration: -1
            description: Status is what the operator last saw.
            properties:
              adopted:
                description: Adopted is set once the running cluster has been seen
                  to match a spec of this object.
                type: boolean
              agent:
                description: Agent is unset unless the manager installs agents.
                properties:
                  capabilities:
                    description: Capabilities name what it can do.
                    items:
                      type: string
                    maxItems: 32
                    type: array
                  conditions:
                    description: Conditions has DocumentAccepted, PacksVerified and
                      PacksWatched, and under an RBACPolicy SnapshotCurrent.
                    items:
                      description: Condition contains details for one aspect of the
                        current state of this API Resource.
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
                          description: status of the condition, one of True, False,
                            Unknown.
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
                  connected:
                    description: Connected is true while it has a stream to the manager.
                    type: boolean
                  enrolment:
                    description: Enrolment says how far the agent has been installed.
                    properties:
                      id:
                        description: ID is in each of the agent's certificates. One
                          with another ID is revoked.
                        type: string
                      message:
                        description: Message says more.
                        type: string
                      reason:
                        description: Reason is Enrolled, or names what is in the way.
                        type: string
                      reenrolled:
                        description: Reenrolled stands for the last value of the annotation
                          lemnos.dev/reenrol that has had its effect.
                        type: string
                    type: object
                  nodeVersions:
                    description: NodeVersions counts the Nodes by the versions that
                      they report.
                    items:
                      type: string
                    maxItems: 32
                    type: array
                  snapshot:
                    description: Snapshot is the version of the last PermissionSnapshot
                      that it has accepted.
                    format: int64
                    type: integer
                  version:
                    description: Version is that of its program.
                    type: string
                type: object
              blockers:
                description: Blockers are the first of the things that are in the
                  way.
                items:
                  description: Blocker says what is in the way and what to do about
                    it.
                  properties:
                    allow:
                      description: Allow is the entry of spec.allow that lifts the
                        blocker.
                      type: string
                    detail:
                      description: Detail says what was seen.
                      type: string
                    fix:
                      description: Fix says what to do.
                      type: string
                    node:
                      description: Node is empty when the blocker is about the whole
                        cluster.
                      type: string
                    reason:
                      description: Reason is a stable name, such as Drift.
                      type: string
                  required:
                  - detail
                  - reason
                  type: object
                maxItems: 20
                type: array
              caFingerprint:
                description: CAFingerprint identifies the secrets in use, as in spec.caFingerprint.
                type: string
              certificates:
                description: Certificates are the cluster's CAs, and those in its
                  kubeconfig and talosconfig.
                items:
                  description: Certificate is one that a cluster depends on.
                  properties:
                    name:
                      description: Name is that of a CA, such as talos-ca, or client-certificates.
                      type: string
                    notAfter:
                      description: NotAfter is when it expires.
                      format: date-time
                      type: string
                  required:
                  - name
                  - notAfter
                  type: object
                type: array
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
              controlPlaneReady:
                description: ControlPlaneReady is true while etcd, Kubernetes and
                  every control plane work.
                type: boolean
              corrections:
                description: Corrections count the recent tries to undo drift.
                items:
                  description: Correction counts the runs that have set out to undo
                    one node's drift.
                  properties:
                    attempts:
                      description: Attempts is at most 3.
                      format: int32
                      type: integer
                    lastAttemptAt:
                      description: LastAttemptAt is when the latest of those runs
                        began.
                      format: date-time
                      type: string
                    node:
                      description: Node is the machine's name.
                      type: string
                    run:
                      description: Run names it.
                      type: string
                  required:
                  - attempts
                  - lastAttemptAt
                  - node
                  - run
                  type: object
                type: array
              etcd:
                description: Etcd is unset unless its members were seen.
                properties:
                  margin:
                    description: Margin is how many more of them can fail with quorum
                      kept.
                    format: int32
                    type: integer
                  voters:
                    description: Voters counts its voting members, and is 0 without
                      quorum.
                    format: int32
                    type: integer
                required:
                - margin
                - voters
                type: object
              kubernetesVersion:
                description: KubernetesVersion is the lowest that a kubelet runs.
                type: string
              layers:
                description: |-
                  Layers are the requests that count as part of the spec until they are
                  deleted, as KIND/NAME, in the order in which they apply.
                items:
                  type: string
                type: array
              machineCount:
                description: MachineCount is how many machines the cluster has.
                format: int32
                type: integer
              manager:
                description: Manager is the mark that this object has left in the
                  cluster's journal.
                type: string
              nodePools:
                description: NodePools names those that stand alone. While there are
                  any, the TalosCluster cannot be deleted.
                items:
                  type: string
                type: array
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
              phase:
                description: Phase sums up the conditions.
                enum:
                - Pending
                - Provisioning
                - Running
                - Failed
                type: string
              readyMachines:
                description: ReadyMachines is how many of them work.
                format: int32
                type: integer
              run:
                description: Run names the RunnerConfig that has not ended, if there
                  is one.
                type: string
              shard:
                description: |-
                  Shard names the manager that keeps it, and is empty for the main one. It follows the
                  label lemnos.dev/shard once that manager runs, and the last has let go.
                type: string
              spent:
                description: Spent lists the entries of spec.allow that hold for one
                  run, and have had it.
                items:
                  type: string
                type: array
              talosVersion:
                description: TalosVersion is the lowest that a machine runs.
                type: string
              workersReady:
                description: WorkersReady is true while the cluster has all its workers,
                  and each works.
                type: boolean
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name is part of a namespace's name, so it has at most
            49 characters and no dot
          rule: size(self.metadata.name) <= 49 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
