package render

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/version"
)

// CheckHardening returns the problems of a profile, warnings included, on a sample
// control plane and worker of the default versions. Each has a field within
// cluster.HardeningField(name). A real cluster may have others, or fewer.
func CheckHardening(name string, spec v1alpha1.HardeningProfileSpec) diag.List {
	release, _ := version.TalosRelease(version.DefaultTalos())
	tc := &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Name: "sample"}}
	s := &tc.Spec
	s.TalosVersion, s.KubernetesVersion = version.DefaultTalos().String(), release.DefaultKubernetes.String()
	s.ConfigContract, s.ClusterEndpoint = version.NewestContract().MinorString(), "https://192.0.2.11:6443"
	s.Install, s.HardeningProfiles = &v1alpha1.Install{Disk: "/dev/sda"}, []string{name}
	s.ControlPlane.Nodes = []v1alpha1.Node{{Name: "sample-controlplane", Address: "192.0.2.11"}}
	s.Workers = []v1alpha1.Pool{{Name: "sample"}}
	s.Workers[0].Nodes = []v1alpha1.Node{{Name: "sample-worker", Address: "192.0.2.21"}}

	c, problems := cluster.Resolve(tc, cluster.Inputs{Hardening: map[string]v1alpha1.HardeningProfileSpec{name: spec}})
	_, rendered := Check(c, nil)
	problems = slices.Concat(problems, rendered)
	// The sample is sound by itself, so all that is wrong with it is the profile's doing.
	at := cluster.HardeningField(name)
	for i := range problems {
		if !at.Contains(problems[i].Field) {
			problems[i].Field = at.Child("spec")
		}
	}
	return problems.Merged()
}
