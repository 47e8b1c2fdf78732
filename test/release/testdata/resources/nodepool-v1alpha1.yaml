apiVersion: lemnos.dev/v1alpha1
kind: NodePool
metadata: {name: stored, namespace: team}
spec:
  annotations: {key: test-annotations}
  autoscaling: {max: 3, min: 3}
  certSANs: [test-cert-sans]
  cluster: prod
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
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  migration: {drained: 3, message: test-message, remaining: 3}
  observedGeneration: 3
  readyReplicas: 3
  replicas: 3
  size: 3
  updatedReplicas: 3
