package operator

import (
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// renewDeadline is how long a leader tries to renew its Lease before it ends.
const renewDeadline = 10 * time.Second

// leaseOfPod holds the leader's Lease in the name of the pod, not of the process. The kubelet
// starts a container again only once the last has ended, so a manager that crashed need not
// wait out its own Lease. Another pod must. Without a pod it is nil, and each process is a stranger.
func leaseOfPod(config *rest.Config, o Options) (resourcelock.Interface, error) {
	if !o.LeaderElect || o.PodUID == "" {
		return nil, nil
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	holder := resourcelock.ResourceLockConfig{Identity: host + "_" + o.PodUID}
	return resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, o.Namespace, o.name(), holder, config, renewDeadline)
}
