# Use it with "hardeningProfiles: [baseline]". It reboots nothing, and restarts
# the kubelets and the API servers.
apiVersion: lemnos.dev/v1alpha1
kind: HardeningProfile
metadata:
  name: baseline
spec:
  description: Adds to the defaults of Talos 1.12 what few workloads notice.
  # Talos sets kernel.kptr_restrict, fs.protected_* and their like itself. Forwarding
  # and rp_filter are left alone, since CNIs depend on them.
  sysctls:
    # Neither the network nor a packet chooses a node's routes.
    net.ipv4.conf.all.accept_redirects: "0"
    net.ipv4.conf.default.accept_redirects: "0"
    net.ipv4.conf.all.send_redirects: "0"
    net.ipv4.conf.default.send_redirects: "0"
    net.ipv4.conf.all.accept_source_route: "0"
    net.ipv4.conf.default.accept_source_route: "0"
  patches:
    # One pod cannot use up a node's process IDs. Threads count too.
    - inline: |
        machine:
          kubelet:
            extraConfig:
              podPidsLimit: 16384
    # A Service with externalIPs can take the traffic for any address. This refuses
    # new ones, and Talos keeps its own admission plugins beside it.
    - role: controlplane
      inline: |
        cluster:
          apiServer:
            extraArgs:
              enable-admission-plugins: DenyServiceExternalIPs
