package node

import (
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"
)

// etcdVersions stands in for etcd's own agreement on a cluster version, since
// the same program runs whatever version a machine reports. A cluster's minor
// rises to the lowest among its voters, and never falls. The zero value is ready
// for concurrent use.
type etcdVersions struct {
	mu sync.Mutex
	// Both hold the minor of etcd 3, by ID.
	clusters, members map[uint64]uint
}

// started notes what a member runs. The first of a new cluster, which may have
// the ID of a lost one, sets its version.
func (v *etcdVersions) started(cluster, member uint64, program *version.Version, first bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.clusters == nil {
		v.clusters, v.members = map[uint64]uint{}, map[uint64]uint{}
	}
	v.members[member] = program.Minor()
	if first {
		v.clusters[cluster] = program.Minor()
	}
}

// agree raises the version of a cluster that has quorum, if its voters allow.
func (v *etcdVersions) agree(cluster uint64, voters []uint64) {
	if len(voters) == 0 {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	lowest := v.members[voters[0]]
	for _, id := range voters {
		lowest = min(lowest, v.members[id])
	}
	v.clusters[cluster] = max(v.clusters[cluster], lowest)
}

func (v *etcdVersions) minor(cluster uint64) uint {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.clusters[cluster]
}

// check refuses a program that is older than the cluster's data.
func (v *etcdVersions) check(cluster uint64, program *version.Version) error {
	if minor := v.minor(cluster); program.Minor() < minor {
		return fmt.Errorf("etcd %s cannot run a cluster of version 3.%d", program, minor)
	}
	return nil
}

// storage is the version that a member reports for its data. Before 3.6 there is none.
func (v *etcdVersions) storage(cluster uint64, program *version.Version) string {
	if program.Minor() < 6 {
		return ""
	}
	return fmt.Sprintf("3.%d.0", v.minor(cluster))
}

// etcdProgram returns the version that etcd would have if it started now.
func (s state) etcdProgram() *version.Version {
	pinned := ""
	if cluster := s.config.RawV1Alpha1().ClusterConfig; cluster != nil && cluster.EtcdConfig != nil {
		pinned = cluster.EtcdConfig.ContainerImage
	}
	return s.image.EtcdVersion(pinned)
}
