// Package scaffold writes new projects: a cluster file, the files that it refers
// to, and secrets. Init and every importer go through it.
//
// It checks everything before it writes, never overwrites a file, and writes
// either every file or none. What is to be encrypted is encrypted in memory.
package scaffold

import (
	"time"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/secrets"
)

// DefaultDisk is the install disk of a new cluster.
const DefaultDisk = "/dev/sda"

// Options describes a new cluster, in the text that the user typed.
type Options struct {
	Name, Dir string

	Endpoint, VIP          string
	ControlPlanes, Workers []string
	// Talos, Kubernetes and Disk have defaults.
	Talos, Kubernetes, Disk string

	Encryption
}

// Create writes a new cluster's files, with fresh secrets. If the options are at
// fault, or a file is in the way, the error is a diag.List.
func Create(o Options, now time.Time) (*Result, error) {
	d := &Draft{Dir: o.Dir, Cluster: o.spec(), Encryption: o.Encryption}
	c, problems := cluster.Resolve(d.Cluster, cluster.Inputs{})
	problems = byArgument(problems)
	problems.Add(d.Check(true)...)
	if err := problems.Err(); err != nil {
		return nil, err
	}

	var err error
	if d.Secrets, err = secrets.Generate(now, c.Contract); err != nil {
		return nil, err
	}
	s := &d.Cluster.Spec
	s.TalosVersion, s.KubernetesVersion, s.ClusterEndpoint = c.Talos.String(), c.Kubernetes.String(), c.Endpoint.String()
	r, err := d.Write(now)
	if err != nil {
		return nil, err
	}
	r.Warnings = append(problems, r.Warnings...)
	return r, nil
}
