package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/version"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomShape(random *rand.Rand) shape {
	versions := pick(random, [2]string{"v1.9.6", "v1.31.4"}, [2]string{"v1.10.9", "v1.32.4"}, [2]string{"v1.12.6", "v1.33.4"},
		[2]string{"v1.12.6", "v1.34.3"}, [2]string{"v1.13.9", "v1.34.3"}, [2]string{"v1.14.0", "v1.34.3"})
	return shape{
		controlPlanes: pick(random, 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3, 3, 3, 5), workers: pick(random, 0, 0, 1, 1, 2, 3), spares: 2,
		talos: versions[0], kubernetes: versions[1],
	}
}

// edit gives the cluster a workload, and the spec one or two changes or the
// runs a request.
func (s *simulation) edit() {
	s.weather.formed = true
	s.spec.Rollout = &v1alpha1.Rollout{MaxUnavailable: new(intstr.FromInt(1 + s.random.IntN(2))), DrainTimeout: "3m"}
	// A budget that lets one pod go at a time, wherever there is room to move.
	s.deploy("web", "", 2, int32(min(len(s.declared())/3, 1)))

	if s.random.IntN(5) == 0 {
		s.request()
		return
	}
	edits := []func(){
		s.upgradeTalos, s.upgradeTalos, s.upgradeTalos, s.upgradeKubernetes, s.addExtension, s.grow, s.shrink, s.shrink, s.loseDisk,
		func() { s.patch(needsReboot) },
		func() { s.patch(needsRestart) },
		func() { s.patch(needsNothing) },
		func() { s.link(pick(s.random, s.declared()...), false, "") },
	}
	// A network change and one that needs a reboot cannot go together.
	for i, n := range s.random.Perm(len(edits))[:pick(s.random, 1, 1, 1, 2)] {
		if i == 0 || n != len(edits)-1 && n != len(edits)-4 {
			edits[n]()
		}
	}
	s.logf("SPEC %s %s %v %v %v", s.spec.TalosVersion, s.spec.KubernetesVersion, s.declared(), s.spec.Patches, s.flags)
}

func (s *simulation) upgradeTalos() {
	talos := version.MustParse(s.spec.TalosVersion)
	if talos.Patch++; talos.Minor < 14 && s.random.IntN(2) == 0 {
		talos.Minor, talos.Patch = talos.Minor+1, 1
	}
	if release, _ := version.TalosRelease(talos); release.Supports(version.MustParse(s.spec.KubernetesVersion)) {
		s.spec.TalosVersion = talos.String()
	}
}

func (s *simulation) upgradeKubernetes() {
	kubernetes := version.MustParse(s.spec.KubernetesVersion)
	kubernetes.Minor++
	s.spec.KubernetesVersion = kubernetes.String()
}

func (s *simulation) addExtension() {
	s.node(pick(s.random, s.declared()...)).Image = &v1alpha1.Image{Extensions: []string{"siderolabs/iscsi-tools"}}
}

func (s *simulation) grow() {
	for i := range 1 + s.random.IntN(2) {
		s.declare(fmt.Sprint(pick(s.random, "cp-", "w-"), 7+i))
	}
}

func (s *simulation) shrink() {
	name := pick(s.random, s.declared()...)
	if len(s.spec.ControlPlane.Nodes) == 1 && name == s.spec.ControlPlane.Nodes[0].Name || name == s.weather.lost || len(s.declared()) == 3 && s.random.IntN(2) == 0 {
		return
	}
	s.undeclare(name)
	s.flags = append(s.flags, "allow wipe="+name)
}

// loseDisk blanks a machine that the cluster can do without.
func (s *simulation) loseDisk() {
	candidates := slices.DeleteFunc(s.declared(), func(name string) bool {
		return name[0] == 'c' && (len(s.spec.ControlPlane.Nodes) < 3 || len(s.hosts) != len(s.nodes()))
	})
	if len(candidates) > 0 {
		s.weather.lost = pick(s.random, candidates...)
		s.fault(s.weather.lost, "lose-disk")
		s.settle()
	}
}

func (s *simulation) request() {
	name := pick(s.random, s.declared()...)
	switch kind := pick(s.random, "reboot", "reboot", "drain", "forget", "replace", "rollback", "stage"); {
	case kind == "drain" && len(s.declared()) > 1:
		s.flags = []string{"drain " + name}
		s.after = append(s.after, func() { s.count(s.converge("uncordon " + name)) })
	case kind == "forget":
		s.count(s.converge("forget " + name))
	case kind == "replace" && (name[0] == 'w' || len(s.spec.ControlPlane.Nodes) > 2):
		s.flags = []string{"replace " + name, "allow wipe=" + name}
	case kind == "rollback":
		s.node(name).Image = &v1alpha1.Image{Extensions: []string{"siderolabs/iscsi-tools"}}
		s.count(s.converge())
		s.flags = []string{"rollback " + name, "allow drop-extension=" + name}
	case kind == "stage":
		s.node(name).Manage, s.node(name).Patches = v1alpha1.ManageConfig, []v1alpha1.Patch{{Inline: needsReboot}}
		s.count(s.run(s.t.Context()))
		s.node(name).Manage = v1alpha1.ManageFull
	default:
		s.flags = []string{"reboot " + name}
	}
}
