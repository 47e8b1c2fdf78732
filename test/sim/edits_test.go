package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/secrets"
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

	switch s.random.IntN(10) {
	case 0, 1:
		s.request()
		return
	case 2, 3:
		s.recovery()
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

// recovery gives the runs an operation on the whole cluster.
func (s *simulation) recovery() {
	switch kind := pick(s.random, "backup", "defragment", "restore", "restore", "restore", "restore-configs", "rotate", "rotate", "rotate", "reset"); kind {
	case "backup":
		s.flags = []string{kind}
		s.after = append(s.after, func() {
			set, err := s.backups.Open(s.t.Context(), "")
			s.check(err)
			snapshot, err := set.Stage(s.t.Context(), s.secrets)
			s.check(err)
			s.check(snapshot.Close())
		})
	case "defragment":
		s.flags, s.weather.readOnly = []string{kind}, true
		s.fault("cp-0", "etcd-nospace")
		s.after = append(s.after, func() { s.storeSecret("written") })
	case "restore":
		s.backUp()
		// Whatever is left, from all of the control planes to none.
		for _, name := range s.controlPlanes() {
			if s.random.IntN(2) == 0 {
				s.fault(name, "lose-disk")
			}
		}
		s.settle()
		s.flags, s.weather.readOnly = []string{kind, "allow wipe", "allow rewind"}, true
		s.after = append(s.after, func() {
			s.expectSecret("before", true)
			s.expectSecret("after", false)
		})
	case "restore-configs":
		s.count(s.converge("backup-configs"))
		s.patch(pick(s.random, needsReboot, needsRestart, needsNothing))
		s.count(s.converge())
		s.flags, s.spec.Patches = []string{kind}, nil
		s.after = append(s.after, s.expectAsDeclared)
	case "rotate":
		old := s.secrets
		s.flags = []string{"rotate " + string(pick(s.random, secrets.Keys()...))}
		s.after = append(s.after, func() { s.expectOnly(old) })
	default:
		s.flags, s.weather.readOnly = []string{kind, "allow wipe"}, true
		s.after = append(s.after, func() { s.expectBlank(s.declared()...) })
	}
	s.logf("RECOVERY %v", s.flags)
}
