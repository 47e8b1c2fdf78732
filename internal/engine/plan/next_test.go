package plan_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// readyToBootstrap runs the first step and returns the second.
func readyToBootstrap(w *world) plan.Step {
	configure, bootstrap := w.step("configure/cp-0"), w.step("bootstrap/cp-0")
	w.expectNext(configure, "call: apply-config-first")
	w.configure("cp-0")
	w.expectNext(configure, "done")
	return bootstrap
}

func TestTheBootstrapChoiceIsJournalledAndStands(t *testing.T) {
	w := newWorld(t)
	bootstrap := readyToBootstrap(w)
	w.expectNext(bootstrap, "call: bootstrap")

	// The reply is lost, the node hidden, and the spec now favours another.
	w.spec.ClusterEndpoint = "https://192.0.2.2:6443"
	w.silence("cp-0")
	w.expectNext(w.step("bootstrap/cp-0"), "waiting for it to answer")

	w.undeclare("cp-0")
	if p := w.plan(); len(p.Steps) > 0 {
		t.Errorf("with the chosen node out of the spec:\n%s", outline(p))
	}
}

func TestBootstrapLooksAgainAtEveryMachine(t *testing.T) {
	for want, change := range map[string]func(*world){
		"waiting for proof that there is no etcd data on cp-2": func(w *world) { w.silence("cp-2") },
		"waiting for proof that there is no etcd data on cp-0": func(w *world) { w.machines["cp-0"].Etcd.Data = facts.DataUnknown },
		"waiting for the Kubernetes API":                       func(w *world) { w.configure("cp-1"); w.cluster("cp-1") },
		"blocked: ClusterExisted":                              func(w *world) { w.configure("w-1") },
		"blocked: OtherSecrets":                                func(w *world) { w.machines["w-1"].State = facts.Foreign },
		"blocked: PlanStale":                                   func(w *world) { w.wipe("cp-0") },
	} {
		w := newWorld(t)
		bootstrap := readyToBootstrap(w)
		change(w)
		w.expectNext(bootstrap, want)
	}
}

func TestConsentToANewClusterLastsUntilItIsFormed(t *testing.T) {
	w := newWorld(t)
	w.form()
	w.loseControlPlanes()
	w.allow("new-cluster")
	readyToBootstrap(w)

	w.options.Allow = nil
	bootstrap := w.step("bootstrap/cp-0")
	w.expectNext(bootstrap, "call: bootstrap")
	w.cluster("cp-0")
	w.expectNext(bootstrap, "waiting for the Kubernetes API")

	w.loseControlPlanes()
	if p := w.plan(); len(p.Steps) > 0 || p.Blockers[0].Reason != plan.ReasonClusterExisted {
		t.Errorf("after the second loss:\n%s", outline(p))
	}
}

func TestAStrangerAtTheOldAddressGetsNoConfig(t *testing.T) {
	w := newWorld(t)
	w.form()
	w.add("w-2")
	own, home := w.machines["w-2"], netip.MustParseAddr("192.0.2.60")
	w.node("w-2").InitialAddress, w.node("w-2").Address = own.Address.String(), home.String()
	join := w.step("join/w-2")
	w.expectNext(join, "call: apply-config-first")

	stranger := *own
	stranger.Identity = facts.Identity{UUID: "other", MACs: []string{"02:ff:00:00:00:01"}}
	w.facts.Sightings[own.Address] = &stranger
	w.expectNext(join, "waiting for it to install")
	w.expectNext(w.step("join/w-2"), "waiting for it to install")

	own.Address, w.facts.Sightings[home] = home, own
	w.configure("w-2")
	w.expectNext(join, "waiting for its Node to register")
}

func TestTheInstallDiskIsCheckedAgainBeforeTheCall(t *testing.T) {
	w := newWorld(t)
	configure := w.step("configure/cp-0")
	w.machines["cp-0"].Disks[0].Serial = "another"
	w.expectNext(configure, "blocked: PlanStale")
}

func TestJoinedMeansVoting(t *testing.T) {
	w := newWorld(t)
	w.form()
	w.add("cp-3")
	w.add("cp-4")
	third, fourth := w.step("join/cp-3"), w.step("join/cp-4")
	w.expectNext(third, "call: apply-config-first")

	w.configure("cp-3")
	w.cluster("cp-0", "cp-1", "cp-2", "cp-3")
	w.machines["cp-0"].Etcd.Members[3].Learner, w.machines["cp-3"].Etcd.Learner = true, true
	w.expectNext(third, "waiting for etcd to promote it")
	w.expectNext(fourth, "waiting for cp-3 to join first")

	w.cluster("cp-0", "cp-1", "cp-2", "cp-3")
	w.expectNext(third, "done")
	w.expectNext(fourth, "call: apply-config-first")
}

func TestANodeMayWaitForACNIOnlyIfTalosBringsNone(t *testing.T) {
	for patch, want := range map[string]string{
		"cluster: {network: {cni: {name: flannel}}}": "waiting for its Node to be Ready",
		"cluster: {network: {cni: {name: none}}}":    "done: joined; its Node waits for a CNI",
	} {
		w := newWorld(t)
		w.patch(patch)
		w.form()
		w.add("w-2")
		join := w.step("join/w-2")
		w.configure("w-2")
		w.machines["w-2"].Unmet = map[string]string{"network": "waiting on: connectivity"}
		w.facts.Kubernetes.Nodes["w-2"] = facts.Node{Name: "w-2", AwaitsCNI: true}
		w.expectNext(join, want)
	}
}

func TestARestartIsJudgedByTheNewPod(t *testing.T) {
	w := newWorld(t)
	w.form()
	w.spec.APIServerCertSANs = []string{"api.example"}
	change := w.step("update-config/cp-0")
	w.expectNext(change, "call: apply-config-live")
	w.configure("cp-0")
	w.expectNext(change, "waiting for the restart to begin")

	w.facts.Time = noon.Add(time.Minute)
	w.machines["cp-0"].StaticPods = []facts.StaticPod{{Name: "kube-apiserver", Image: w.machines["cp-0"].StaticPods[0].Image, Revision: "2"}}
	w.expectNext(change, "waiting for a ready kube-apiserver")

	w.facts.Kubernetes.Nodes["cp-0"] = facts.Node{Ready: true, StaticPods: w.machines["cp-0"].StaticPods}
	w.expectNext(change, "done")
}

func TestDriftAfterPlanningIsNotOverwritten(t *testing.T) {
	w := newWorld(t)
	w.form()
	w.patch(`machine: {sysctls: {a.b: "1"}}`)
	change := w.step("update-config/w-0")
	w.machines["w-0"].Config = w.edited("w-0", "debug: false", "debug: true")
	w.expectNext(change, "blocked: Drift")
}

func TestAFailedNodeHoldsTheRolloutUntilTheTargetChanges(t *testing.T) {
	w := newWorld(t)
	w.form()
	w.patch(`machine: {kubelet: {extraArgs: {bad: "1"}}}`)
	change := w.step("update-config/cp-0")
	w.expectNext(change, "call: apply-config-live")
	w.configure("cp-0")
	w.facts.Time, w.machines["cp-0"].Services["kubelet"] = noon.Add(time.Hour), facts.Service{}
	plan.GiveUp(change, w.journal, "the kubelet crashed").Record(&w.journal)

	if got := outline(w.plan()); !strings.HasPrefix(got, "blocker Held cp-0 retry=cp-0") {
		t.Errorf("with the same target:\n%s", got)
	}
	w.spec.Patches = nil
	if p := w.plan(); len(p.Steps) != 1 || p.Steps[0].Locking != plan.LockIfReachable || len(p.Blockers) > 0 {
		t.Errorf("with the change undone:\n%s", outline(p))
	}
}

func TestConsentToAPlanCoversWhatIsLeftOfItAndNoMore(t *testing.T) {
	w := newWorld(t)
	agreed := w.plan()
	readyToBootstrap(w)
	if !agreed.Covers(w.plan()) {
		t.Error("the rest of a plan needs consent again")
	}
	w.machines["w-0"].Disks[0].Serial = "another"
	if agreed.Covers(w.plan()) {
		t.Error("another install disk needs no consent")
	}
}
