# Pods get their addresses from the cluster's podSubnets.
ipam:
  mode: kubernetes

# Set this to true for clusters that turn off kube-proxy with cluster.proxy.disabled.
kubeProxyReplacement: false

# KubePrism. It is at this address on every node, so one pack serves every cluster.
k8sServiceHost: localhost
k8sServicePort: 7445

# Talos has mounted the cgroup file system already.
cgroup:
  autoMount:
    enabled: false
  hostRoot: /sys/fs/cgroup

# The chart's lists without SYS_MODULE: on Talos, no workload may load a kernel module.
securityContext:
  capabilities:
    ciliumAgent: [CHOWN, KILL, NET_ADMIN, NET_RAW, IPC_LOCK, SYS_ADMIN, SYS_RESOURCE, DAC_OVERRIDE, FOWNER, SETGID, SETUID, SYSLOG]
    cleanCiliumState: [NET_ADMIN, SYS_ADMIN, SYS_RESOURCE]

# The chart would generate Hubble's CA and keys as it renders, and every cluster would share them.
# To use Hubble, set tls.auto.method to cronJob or certmanager, which make them in the cluster.
hubble:
  enabled: false

# A pack's pods restart only when their spec changes, and these put the config's checksum there.
rollOutCiliumPods: true
envoy:
  rollOutPods: true
operator:
  rollOutPods: true
  # The chart's two replicas need two nodes, so a single-node cluster would never be healthy.
  replicas: 1
