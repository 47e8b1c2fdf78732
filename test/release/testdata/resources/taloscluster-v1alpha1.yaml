apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: stored, namespace: team}
spec:
  allow: [wipe=worker-0]
  annotations: {key: test-annotations}
  apiServerCertSANs: [test-api-server-cert-sans]
  backup:
    ageRecipients: [test-age-recipients]
    encryption: none
    retention: {count: 3, maxAge: test-max-age}
    s3:
      caFile: test-ca-file
      endpoint: test-endpoint
      pathStyle: true
      region: test-region
      secretRef: {name: test-name}
    store: test-store
  caFingerprint: sha256:abababababababababababababababababababababababababababababababab
  capi:
    enabled: true
    failureDomains: [test-failure-domains]
  certSANs: [test-cert-sans]
  clusterEndpoint: test-cluster-endpoint
  clusterName: test-cluster-name
  cni: none
  cniPack: {digest: 'sha256:abababababababababababababababababababababababababababababababab', name: test-name, path: test-path}
  configContract: test-config-contract
  controlPlane:
    allowScheduling: true
    annotations: {key: test-annotations}
    certSANs: [test-cert-sans]
    external:
      kubeconfigSecretRef: {key: test-key, name: test-name}
      signer: manual
    hardeningProfiles: [test-hardening-profiles]
    hosted:
      address: 192.0.2.11
      dataStore: test-data-store
      konnectivity: true
      replicas: 3
      serviceAnnotations: {key: test-service-annotations}
      serviceType: ClusterIP
    image:
      arch: arm64
      extensions: [test-extensions]
      factory: test-factory
      installer: test-installer
      kernelArgs: [test-kernel-args]
      overlay:
        image: test-image
        name: test-name
        options: {key: test-options}
      platform: test-platform
      schematic:
        customization:
          bootloader: grub
          diskImage: {sectorSize: 512}
          embeddedMachineConfiguration: test-embedded-machine-configuration
          extraKernelArgs: [test-extra-kernel-args]
          meta:
          - {key: 3, value: test-value}
          secureboot: {enrollKeys: force, includeWellKnownCertificates: true}
          systemExtensions:
            officialExtensions: [test-official-extensions]
        overlay:
          image: test-image
          name: test-name
          options: {key: test-options}
      schematicID: abababababababababababababababababababababababababababababababab
      secureBoot: true
    install:
      disk: test-disk
      diskSelector: {busPath: test-bus-path, modalias: test-modalias, model: test-model, serial: test-serial, size: test-size, type: sd, uuid: test-uuid,
        wwid: test-wwid}
    labels: {key: test-labels}
    machineTemplate:
      spec:
        azure:
          account:
            images:
            - {arch: arm64, id: test-id, schematicID: abababababababababababababababababababababababababababababababab, talosVersion: v1.12.6}
            region: test
            resourceGroup: test-resource-group
            secretRef: {name: test-name}
            subnetID: /subscriptions/test
            subscription: 00000000-0000-4000-8000-000000000001
          diskSize: 8Gi
          location: test-location
          size: test-size
          zone: '2'
        hetzner:
          account:
            firewallIDs: [3]
            images:
            - {arch: arm64, id: test-id, schematicID: abababababababababababababababababababababababababababababababab, talosVersion: v1.12.6}
            networkID: 3
            private: true
            region: test-region
            secretRef: {name: test-name}
          location: test-location
          serverType: test-server-type
        hosts:
          selector:
            matchExpressions:
            - key: test-key
              operator: test-operator
              values: [test-values]
            matchLabels: {key: test-match-labels}
        kubevirt:
          blockSize: {logical: 4096, physical: 4096}
          cpus: 3
          diskSize: 8Gi
          instanceType: test-instance-type
          location: test-location
          memory: 8Gi
          scheduling:
            nodeSelector: {key: test-node-selector}
            spreadBy: [test-spread-by]
            tolerations: [test-tolerations]
    nameservers: [test-nameservers]
    network:
      interfaces:
      - addresses: [test-addresses]
        bond:
          lacpRate: fast
          links: [test-links]
          miimon: 3
          mode: balance-alb
          xmitHashPolicy: encap3+4
        bridge:
          links: [test-links]
          stp: true
        dhcp: true
        gateway: 192.0.2.1
        gateway6: test-gateway6
        mac: 02:00:00:00:00:11
        mtu: 68
        name: test-name
        routes:
        - {gateway: 192.0.2.1, metric: 3, network: test-network}
        vlans:
        - addresses: [test-addresses]
          dhcp: true
          gateway: 192.0.2.1
          gateway6: test-gateway6
          id: 3
          mtu: 68
          routes:
          - {gateway: 192.0.2.1, metric: 3, network: test-network}
    nodes:
    - address: 192.0.2.11
      annotations: {key: test-annotations}
      certSANs: [test-cert-sans]
      hardeningProfiles: [test-hardening-profiles]
      image:
        arch: arm64
        extensions: [test-extensions]
        factory: test-factory
        installer: test-installer
        kernelArgs: [test-kernel-args]
        overlay:
          image: test-image
          name: test-name
          options: {key: test-options}
        platform: test-platform
        schematic:
          customization:
            bootloader: grub
            diskImage: {sectorSize: 512}
            embeddedMachineConfiguration: test-embedded-machine-configuration
            extraKernelArgs: [test-extra-kernel-args]
            meta:
            - {key: 3, value: test-value}
            secureboot: {enrollKeys: force, includeWellKnownCertificates: true}
            systemExtensions:
              officialExtensions: [test-official-extensions]
          overlay:
            image: test-image
            name: test-name
            options: {key: test-options}
        schematicID: abababababababababababababababababababababababababababababababab
        secureBoot: true
      initialAddress: 192.0.2.111
      install:
        disk: test-disk
        diskSelector: {busPath: test-bus-path, modalias: test-modalias, model: test-model, serial: test-serial, size: test-size, type: sd, uuid: test-uuid,
          wwid: test-wwid}
      labels: {key: test-labels}
      mac: 02:00:00:00:00:11
      manage: none
      name: test-name
      nameservers: [test-nameservers]
      network:
        interfaces:
        - addresses: [test-addresses]
          bond:
            lacpRate: fast
            links: [test-links]
            miimon: 3
            mode: balance-alb
            xmitHashPolicy: encap3+4
          bridge:
            links: [test-links]
            stp: true
          dhcp: true
          gateway: 192.0.2.1
          gateway6: test-gateway6
          mac: 02:00:00:00:00:11
          mtu: 68
          name: test-name
          routes:
          - {gateway: 192.0.2.1, metric: 3, network: test-network}
          vlans:
          - addresses: [test-addresses]
            dhcp: true
            gateway: 192.0.2.1
            gateway6: test-gateway6
            id: 3
            mtu: 68
            routes:
            - {gateway: 192.0.2.1, metric: 3, network: test-network}
      patches:
      - configMapRef: {key: test-key, name: test-name}
        file: test-file
        inline: test-inline
        late: true
        secretRef: {key: test-key, name: test-name}
        target: {kind: test-kind, name: test-name}
        template: true
      profiles: [test-profiles]
      registryMirrors:
        key:
          endpoints: [test-endpoints]
          overridePath: true
          skipFallback: true
      runtime: container
      setHostname: true
      taints: {key: test-taints}
      talosVersion: test-talos-version
      uuid: test-uuid
      values: {key: test-values}
      vipLink: test-vip-link
    patches:
    - configMapRef: {key: test-key, name: test-name}
      file: test-file
      inline: test-inline
      late: true
      secretRef: {key: test-key, name: test-name}
      target: {kind: test-kind, name: test-name}
      template: true
    profiles: [test-profiles]
    registryMirrors:
      key:
        endpoints: [test-endpoints]
        overridePath: true
        skipFallback: true
    replicas: 3
    setHostname: true
    taints: {key: test-taints}
    talosVersion: test-talos-version
    values: {key: test-values}
    vip: 192.0.2.10
  dnsDomain: test-dns-domain
  drift: correct
  executor: {image: test-image}
  hardeningProfiles: [test-hardening-profiles]
  image:
    arch: arm64
    extensions: [test-extensions]
    factory: test-factory
    installer: test-installer
    kernelArgs: [test-kernel-args]
    overlay:
      image: test-image
      name: test-name
      options: {key: test-options}
    platform: test-platform
    schematic:
      customization:
        bootloader: grub
        diskImage: {sectorSize: 512}
        embeddedMachineConfiguration: test-embedded-machine-configuration
        extraKernelArgs: [test-extra-kernel-args]
        meta:
        - {key: 3, value: test-value}
        secureboot: {enrollKeys: force, includeWellKnownCertificates: true}
        systemExtensions:
          officialExtensions: [test-official-extensions]
      overlay:
        image: test-image
        name: test-name
        options: {key: test-options}
    schematicID: abababababababababababababababababababababababababababababababab
    secureBoot: true
  install:
    disk: test-disk
    diskSelector: {busPath: test-bus-path, modalias: test-modalias, model: test-model, serial: test-serial, size: test-size, type: sd, uuid: test-uuid,
      wwid: test-wwid}
  kubernetesVersion: test-kubernetes-version
  labels: {key: test-labels}
  mode: import
  nameservers: [test-nameservers]
  network:
    interfaces:
    - addresses: [test-addresses]
      bond:
        lacpRate: fast
        links: [test-links]
        miimon: 3
        mode: balance-alb
        xmitHashPolicy: encap3+4
      bridge:
        links: [test-links]
        stp: true
      dhcp: true
      gateway: 192.0.2.1
      gateway6: test-gateway6
      mac: 02:00:00:00:00:11
      mtu: 68
      name: test-name
      routes:
      - {gateway: 192.0.2.1, metric: 3, network: test-network}
      vlans:
      - addresses: [test-addresses]
        dhcp: true
        gateway: 192.0.2.1
        gateway6: test-gateway6
        id: 3
        mtu: 68
        routes:
        - {gateway: 192.0.2.1, metric: 3, network: test-network}
  patches:
  - configMapRef: {key: test-key, name: test-name}
    file: test-file
    inline: test-inline
    late: true
    secretRef: {key: test-key, name: test-name}
    target: {kind: test-kind, name: test-name}
    template: true
  podSubnets: [test-pod-subnets]
  profiles:
    key:
      annotations: {key: test-annotations}
      certSANs: [test-cert-sans]
      hardeningProfiles: [test-hardening-profiles]
      image:
        arch: arm64
        extensions: [test-extensions]
        factory: test-factory
        installer: test-installer
        kernelArgs: [test-kernel-args]
        overlay:
          image: test-image
          name: test-name
          options: {key: test-options}
        platform: test-platform
        schematic:
          customization:
            bootloader: grub
            diskImage: {sectorSize: 512}
            embeddedMachineConfiguration: test-embedded-machine-configuration
            extraKernelArgs: [test-extra-kernel-args]
            meta:
            - {key: 3, value: test-value}
            secureboot: {enrollKeys: force, includeWellKnownCertificates: true}
            systemExtensions:
              officialExtensions: [test-official-extensions]
          overlay:
            image: test-image
            name: test-name
            options: {key: test-options}
        schematicID: abababababababababababababababababababababababababababababababab
        secureBoot: true
      install:
        disk: test-disk
        diskSelector: {busPath: test-bus-path, modalias: test-modalias, model: test-model, serial: test-serial, size: test-size, type: sd, uuid: test-uuid,
          wwid: test-wwid}
      labels: {key: test-labels}
      nameservers: [test-nameservers]
      network:
        interfaces:
        - addresses: [test-addresses]
          bond:
            lacpRate: fast
            links: [test-links]
            miimon: 3
            mode: balance-alb
            xmitHashPolicy: encap3+4
          bridge:
            links: [test-links]
            stp: true
          dhcp: true
          gateway: 192.0.2.1
          gateway6: test-gateway6
          mac: 02:00:00:00:00:11
          mtu: 68
          name: test-name
          routes:
          - {gateway: 192.0.2.1, metric: 3, network: test-network}
          vlans:
          - addresses: [test-addresses]
            dhcp: true
            gateway: 192.0.2.1
            gateway6: test-gateway6
            id: 3
            mtu: 68
            routes:
            - {gateway: 192.0.2.1, metric: 3, network: test-network}
      patches:
      - configMapRef: {key: test-key, name: test-name}
        file: test-file
        inline: test-inline
        late: true
        secretRef: {key: test-key, name: test-name}
        target: {kind: test-kind, name: test-name}
        template: true
      profiles: [test-profiles]
      registryMirrors:
        key:
          endpoints: [test-endpoints]
          overridePath: true
          skipFallback: true
      setHostname: true
      taints: {key: test-taints}
      talosVersion: test-talos-version
      values: {key: test-values}
  registryMirrors:
    key:
      endpoints: [test-endpoints]
      overridePath: true
      skipFallback: true
  role: tenant
  rollout:
    approval: manual
    drainTimeout: test-drain-timeout
    gates:
    - expression: test-expression
      name: test-name
      nodeCondition: {status: 'False', type: test-type}
      object: {apiVersion: test-api-version, kind: test-kind, labelSelector: test-label-selector, name: test-name, namespace: test-namespace}
    maxUnavailable: 25%
    settle: test-settle
  secrets:
    file: test-file
    generate: true
    secretRef: {key: test-key, name: test-name}
  serviceSubnets: [test-service-subnets]
  setHostname: true
  suspend: true
  taints: {key: test-taints}
  talosEndpoints: [test-talos-endpoints]
  talosVersion: test-talos-version
  template: true
  values: {key: test-values}
  valuesFrom:
  - file: test-file
    key: test-key
    secretRef: {name: test-name}
  workers:
  - annotations: {key: test-annotations}
    autoscaling: {max: 3, min: 3}
    certSANs: [test-cert-sans]
    hardeningProfiles: [test-hardening-profiles]
    healthCheck: {maxUnhealthy: 25%, nodeStartupTimeout: test-node-startup-timeout, unhealthyTimeout: test-unhealthy-timeout}
    image:
      arch: arm64
      extensions: [test-extensions]
      factory: test-factory
      installer: test-installer
      kernelArgs: [test-kernel-args]
      overlay:
        image: test-image
        name: test-name
        options: {key: test-options}
      platform: test-platform
      schematic:
        customization:
          bootloader: grub
          diskImage: {sectorSize: 512}
          embeddedMachineConfiguration: test-embedded-machine-configuration
          extraKernelArgs: [test-extra-kernel-args]
          meta:
          - {key: 3, value: test-value}
          secureboot: {enrollKeys: force, includeWellKnownCertificates: true}
          systemExtensions:
            officialExtensions: [test-official-extensions]
        overlay:
          image: test-image
          name: test-name
          options: {key: test-options}
      schematicID: abababababababababababababababababababababababababababababababab
      secureBoot: true
    install:
      disk: test-disk
      diskSelector: {busPath: test-bus-path, modalias: test-modalias, model: test-model, serial: test-serial, size: test-size, type: sd, uuid: test-uuid,
        wwid: test-wwid}
    labels: {key: test-labels}
    machineTemplate:
      spec:
        azure:
          account:
            images:
            - {arch: arm64, id: test-id, schematicID: abababababababababababababababababababababababababababababababab, talosVersion: v1.12.6}
            region: test
            resourceGroup: test-resource-group
            secretRef: {name: test-name}
            subnetID: /subscriptions/test
            subscription: 00000000-0000-4000-8000-000000000001
          diskSize: 8Gi
          location: test-location
          size: test-size
          zone: '2'
        hetzner:
          account:
            firewallIDs: [3]
            images:
            - {arch: arm64, id: test-id, schematicID: abababababababababababababababababababababababababababababababab, talosVersion: v1.12.6}
            networkID: 3
            private: true
            region: test-region
            secretRef: {name: test-name}
          location: test-location
          serverType: test-server-type
        hosts:
          selector:
            matchExpressions:
            - key: test-key
              operator: test-operator
              values: [test-values]
            matchLabels: {key: test-match-labels}
        kubevirt:
          blockSize: {logical: 4096, physical: 4096}
          cpus: 3
          diskSize: 8Gi
          instanceType: test-instance-type
          location: test-location
          memory: 8Gi
          scheduling:
            nodeSelector: {key: test-node-selector}
            spreadBy: [test-spread-by]
            tolerations: [test-tolerations]
    name: test-name
    nameservers: [test-nameservers]
    network:
      interfaces:
      - addresses: [test-addresses]
        bond:
          lacpRate: fast
          links: [test-links]
          miimon: 3
          mode: balance-alb
          xmitHashPolicy: encap3+4
        bridge:
          links: [test-links]
          stp: true
        dhcp: true
        gateway: 192.0.2.1
        gateway6: test-gateway6
        mac: 02:00:00:00:00:11
        mtu: 68
        name: test-name
        routes:
        - {gateway: 192.0.2.1, metric: 3, network: test-network}
        vlans:
        - addresses: [test-addresses]
          dhcp: true
          gateway: 192.0.2.1
          gateway6: test-gateway6
          id: 3
          mtu: 68
          routes:
          - {gateway: 192.0.2.1, metric: 3, network: test-network}
    nodes:
    - address: 192.0.2.11
      annotations: {key: test-annotations}
      certSANs: [test-cert-sans]
      hardeningProfiles: [test-hardening-profiles]
      image:
        arch: arm64
        extensions: [test-extensions]
        factory: test-factory
        installer: test-installer
        kernelArgs: [test-kernel-args]
        overlay:
          image: test-image
          name: test-name
          options: {key: test-options}
        platform: test-platform
        schematic:
          customization:
            bootloader: grub
            diskImage: {sectorSize: 512}
            embeddedMachineConfiguration: test-embedded-machine-configuration
            extraKernelArgs: [test-extra-kernel-args]
            meta:
            - {key: 3, value: test-value}
            secureboot: {enrollKeys: force, includeWellKnownCertificates: true}
            systemExtensions:
              officialExtensions: [test-official-extensions]
          overlay:
            image: test-image
            name: test-name
            options: {key: test-options}
        schematicID: abababababababababababababababababababababababababababababababab
        secureBoot: true
      initialAddress: 192.0.2.111
      install:
        disk: test-disk
        diskSelector: {busPath: test-bus-path, modalias: test-modalias, model: test-model, serial: test-serial, size: test-size, type: sd, uuid: test-uuid,
          wwid: test-wwid}
      labels: {key: test-labels}
      mac: 02:00:00:00:00:11
      manage: none
      name: test-name
      nameservers: [test-nameservers]
      network:
        interfaces:
        - addresses: [test-addresses]
          bond:
            lacpRate: fast
            links: [test-links]
            miimon: 3
            mode: balance-alb
            xmitHashPolicy: encap3+4
          bridge:
            links: [test-links]
            stp: true
          dhcp: true
          gateway: 192.0.2.1
          gateway6: test-gateway6
          mac: 02:00:00:00:00:11
          mtu: 68
          name: test-name
          routes:
          - {gateway: 192.0.2.1, metric: 3, network: test-network}
          vlans:
          - addresses: [test-addresses]
            dhcp: true
            gateway: 192.0.2.1
            gateway6: test-gateway6
            id: 3
            mtu: 68
            routes:
            - {gateway: 192.0.2.1, metric: 3, network: test-network}
      patches:
      - configMapRef: {key: test-key, name: test-name}
        file: test-file
        inline: test-inline
        late: true
        secretRef: {key: test-key, name: test-name}
        target: {kind: test-kind, name: test-name}
        template: true
      profiles: [test-profiles]
      registryMirrors:
        key:
          endpoints: [test-endpoints]
          overridePath: true
          skipFallback: true
      runtime: container
      setHostname: true
      taints: {key: test-taints}
      talosVersion: test-talos-version
      uuid: test-uuid
      values: {key: test-values}
      vipLink: test-vip-link
    patches:
    - configMapRef: {key: test-key, name: test-name}
      file: test-file
      inline: test-inline
      late: true
      secretRef: {key: test-key, name: test-name}
      target: {kind: test-kind, name: test-name}
      template: true
    profiles: [test-profiles]
    registryMirrors:
      key:
        endpoints: [test-endpoints]
        overridePath: true
        skipFallback: true
    replaces:
      matchExpressions:
      - key: test-key
        operator: test-operator
        values: [test-values]
      matchLabels: {key: test-match-labels}
      paused: true
    replicas: 3
    rollout:
      approval: manual
      drainTimeout: test-drain-timeout
      gates:
      - expression: test-expression
        name: test-name
        nodeCondition: {status: 'False', type: test-type}
        object: {apiVersion: test-api-version, kind: test-kind, labelSelector: test-label-selector, name: test-name, namespace: test-namespace}
      maxUnavailable: 25%
      settle: test-settle
    setHostname: true
    taints: {key: test-taints}
    talosVersion: test-talos-version
    updateStrategy: {maxSurge: 25%, maxUnavailable: 25%, type: replace}
    values: {key: test-values}
status:
  adopted: true
  agent:
    capabilities: [test-capabilities]
    conditions:
    - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
    connected: true
    enrolment: {id: test-id, message: test-message, reason: AsDeclared, reenrolled: test-reenrolled}
    nodeVersions: [test-node-versions]
    snapshot: 3
    version: test-version
  blockers:
  - {allow: test-allow, detail: test-detail, fix: test-fix, node: test-node, reason: AsDeclared}
  caFingerprint: test-ca-fingerprint
  certificates:
  - {name: test-name, notAfter: '2026-03-01T12:00:00Z'}
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  controlPlaneReady: true
  corrections:
  - {lastAttemptAt: '2026-03-01T12:00:00Z', node: test-node, run: test-run, attempts: 3}
  etcd: {margin: 3, voters: 3}
  kubernetesVersion: test-kubernetes-version
  layers: [test-layers]
  machineCount: 3
  manager: test-manager
  nodePools: [test-node-pools]
  observedGeneration: 3
  phase: Failed
  readyMachines: 3
  run: test-run
  spent: [test-spent]
  talosVersion: test-talos-version
  workersReady: true
