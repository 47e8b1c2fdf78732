package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestRequestsOfNodes(t *testing.T) {
	t.Parallel()
	a := &asked{project: newProject(t, sandboxtest.Options{Hosts: 4, Light: true, Management: true}, 1, 2), git: map[string]string{}}
	a.m = install(t, a.sandbox.Kubeconfig)
	inStages(t, []namedStage{
		{"a request says what is missing", a.saysWhatIsMissing},
		{"only the named nodes reboot, one request after the other", a.reboots},
		{"a request is cancelled at a safe point", a.cancels},
		{"a patch is a layer until it is deleted", a.patches},
		{"a machine is added and taken away", a.scales},
		{"a bundle runs, unless it is stale", a.runsBundles},
		{"a window that closes lets one node finish", a.upgradesInWindows},
		{"a rebuilt management cluster runs nothing again", a.runsOnce},
	})
	a.expectFairPlay(t)
}

func (a *asked) saysWhatIsMissing(t *testing.T) {
	early := a.put(t, example(t, "requests/etcd-defrag"))
	contains(t, a.await(t, early, v1alpha1.ReasonReferenceMissing).Message, "no TalosCluster test")
	a.expectCalls(t, "EtcdDefragment", []int{0}, func() {
		a.m.submit(t, a.project)
		a.succeeds(t, early)
	})

	a.withoutWrites(t, func() {
		for spec, want := range map[string]string{
			"":                               "There is no store",
			", volume: {claimName: nowhere}": "no PersistentVolumeClaim nowhere",
			", store: 's3://a-bucket', s3: {secretRef: {name: nobody}}": "no Secret nobody",
		} {
			name := a.put(t, manifest("EtcdMaintenance", "lacking", "operation: backup, encryption: none"+spec))
			contains(t, a.await(t, name, v1alpha1.ReasonReferenceMissing).Message, want)
			a.drop(t, name)
		}
		a.failsWith(t, a.put(t, manifest("NodeOperation", "typo", "operation: reboot, nodes: [test-general-0, test-general-7]")), v1alpha1.ReasonReferenceMissing, `no node "test-general-7"`)
		a.failsWith(t, a.put(t, manifest("NodeMaintenance", "typo", "operation: patch, patches: [{inline: 'machine: {sysctl: {}}'}]")), v1alpha1.ReasonInvalidSpec, "NodeMaintenance[typo].spec.patches[0]")
	})
	contains(t, a.m.lemnos(t, "log", "test"), "defragment", "test-general-7")
}

func (a *asked) reboots(t *testing.T) {
	var first, second outcome
	a.expectCalls(t, "Reboot", []int{1, 2}, func() {
		a.sandbox.Fault(t, a.host(1), "unready-on", "v1.12.6") // The step lasts until its executor is killed.
		one, two := a.put(t, example(t, "requests/reboot")), a.put(t, manifest("NodeOperation", "then-the-other", "operation: reboot, nodes: [test-general-1]"))
		// Neither a new executor nor a new manager takes the step again.
		run := a.awaitThat(t, one, "to reach its node", func(o outcome) bool { return len(o.CurrentNodes) > 0 }).Run
		pod := a.m.executor(t, run)
		a.sandbox.KillPod(t, pod.Namespace, pod.Name)
		a.sandbox.Fault(t, a.host(1), "heal")
		first = a.succeeds(t, one)
		a.m.kubectl(t, 0, "-n", system, "delete", "pod", a.m.leader(t))
		second = a.succeeds(t, two)
	})
	if !slices.Equal(first.DoneNodes, []string{"test-general-0"}) || second.StartedAt.Before(first.FinishedAt) || !first.Journalled {
		t.Errorf("the first is %+v, and the second %+v", first, second)
	}
	contains(t, a.m.applyIn(t, 1, example(t, "requests/reboot", "[prod-general-0]", "[test-cp-0]")), "cannot change")
}

func (a *asked) cancels(t *testing.T) {
	gate := `{"rollout": {"gates": [{"name": "never", "nodeCondition": {"type": "Never"}}]}}`
	a.m.patch(t, "test", gate)
	a.withoutWrites(t, func() {
		name := a.put(t, manifest("NodeOperation", "called-off", "operation: reboot, nodes: [test-general-0]"))
		a.awaitThat(t, name, "to wait at the gate", func(o outcome) bool {
			return o.Phase == v1alpha1.RequestRunning && strings.Contains(o.Message, "never")
		})
		a.annotate(t, name, v1alpha1.CancelAnnotation+"=not today")
		a.failsWith(t, name, v1alpha1.ReasonCancelled, "not today")
	})
	a.m.patch(t, "test", `{"rollout": null}`)

	// An emergency carries no edit through a freeze, and nothing is forgotten unasked.
	a.withoutWrites(t, func() {
		freeze := a.put(t, manifest("ClusterMaintenance", "freeze", "blockOutsideWindows: true"))
		a.m.patch(t, "test", `{"labels": {"not": "yet"}}`)
		a.m.await(t, "test", v1alpha1.ReasonOutsideWindow)
		name := a.put(t, manifest("UpgradePolicy", "urgent", "talosVersion: v1.12.7"))
		a.annotate(t, name, v1alpha1.EmergencyAnnotation+"=fire")
		a.await(t, name, v1alpha1.ReasonEditPending)
		a.drop(t, name)
		a.m.patch(t, "test", `{"labels": null}`)
		a.m.await(t, "test", v1alpha1.ReasonHealthy)
		a.drop(t, freeze)

		name = a.put(t, manifest("NodeOperation", "forget", "operation: forget, nodes: [test-general-0]"))
		a.await(t, name, v1alpha1.ReasonAwaitingApproval)
		a.drop(t, name)
	})
}

func (a *asked) patches(t *testing.T) {
	patch := a.put(t, example(t, "requests/patch"))
	a.succeeds(t, patch)
	a.put(t, example(t, "hardening/baseline"))
	harden := a.put(t, example(t, "requests/harden"))
	a.succeeds(t, harden)
	a.settles(t, patch, harden)
	a.expectIn(t, "1048576", false, true, false)
	a.expectIn(t, "podPidsLimit: 16384", false, true, true)

	a.put(t, example(t, "hardening/baseline", "16384", "8192"))
	eventually(t, "the edit to roll out", func() bool {
		return strings.Contains(a.talosctl(t, a.host(2), "get", "mc", "v1alpha1", "-o", "yaml"), "8192")
	})
	a.drop(t, harden)
	a.settles(t, patch)
	a.expectIn(t, "podPidsLimit", false, false, false)
	a.expectIn(t, "1048576", false, true, false)

	contains(t, a.m.kubectl(t, 0, "-n", team, "wait", "hp/baseline", "--for", "condition=Ready"), "met")
	a.put(t, example(t, "hardening/baseline", "extraConfig", "extraConfigs"))
	a.m.kubectl(t, 0, "-n", team, "wait", "hp/baseline", "--for", "condition=Stalled")
}

func (a *asked) scales(t *testing.T) {
	added := a.put(t, example(t, "requests/scale-up", "192.0.2.29", a.host(3)))
	a.succeeds(t, added)
	contains(t, a.kubectl(t, "get", "node", "test-general-9", "-o", `jsonpath={.status.conditions[?(@.type=="Ready")].status}`), "True")

	a.expectCalls(t, "Reset", []int{3}, func() {
		name := a.put(t, example(t, "requests/decommission"))
		first := a.await(t, name, v1alpha1.ReasonAwaitingApproval).Run
		// An approval that is given to one plan does not pass to the next.
		a.put(t, manifest("ClusterMaintenance", "freeze", "blockOutsideWindows: true"))
		contains(t, a.m.lemnos(t, "approve", name, "--yes"), "test-general-9", "wiped")
		a.await(t, name, v1alpha1.ReasonOutsideWindow)
		a.m.patch(t, "test", `{"rollout": {"settle": "1ms"}}`)
		a.withoutWrites(t, func() {
			a.drop(t, "ClusterMaintenance/freeze")
			a.awaitThat(t, name, "to ask again", func(o outcome) bool { return o.Reason == v1alpha1.ReasonAwaitingApproval && o.Run != first })
		})
		a.m.lemnos(t, "approve", name, "--yes")
		if a.succeeds(t, name).ApprovedBy == "" {
			t.Error("nobody has approved it")
		}
		a.settles(t, "NodeMaintenance/more-inotify", added, name)
	})
	if strings.Contains(a.kubectl(t, "get", "nodes"), "test-general-9") {
		t.Error("its Node is left")
	}
}

func (a *asked) runsBundles(t *testing.T) {
	compile := func(name, node string) string {
		return a.start(t, binary, "compile", "maintenance", "reboot", "--node", node, "--name", name, "-n", team).wait(t, 0)
	}
	var good, stale string
	a.withoutWrites(t, func() {
		good, stale = compile("good", "test-general-1"), compile("stale", "test-general-0")
		contains(t, a.lemnos(t, 1, "compile", "maintenance", "drain", "--node", "nobody"), `no node "nobody"`)
		contains(t, a.lemnos(t, 1, "compile", "maintenance", "backup"), "no store")
	})
	// That changes the config of only one of the two.
	a.drop(t, "NodeMaintenance/more-inotify")
	a.settles(t, "NodeOperation/add-general-9", "NodeOperation/retire-general-9")
	a.expectCalls(t, "Reboot", []int{2}, func() {
		a.failsWith(t, a.put(t, stale), string(plan.ReasonPlanStale), "compile maintenance")
		a.succeeds(t, a.put(t, good))
	})
}

func (a *asked) upgradesInWindows(t *testing.T) {
	a.put(t, manifest("ClusterMaintenance", "freeze", "blockOutsideWindows: true"))
	var name string
	a.withoutWrites(t, func() {
		name = a.put(t, example(t, "requests/upgrade", "  gates:", "  settle: 2s\n  gates:"))
		contains(t, a.await(t, name, v1alpha1.ReasonOutsideWindow).Message, "freeze")
	})
	a.expectCalls(t, "Upgrade", []int{0}, func() {
		a.annotate(t, name, v1alpha1.EmergencyAnnotation+"=a hole in the kernel")
		eventually(t, "the first upgrade", func() bool { return len(a.callsOf(t, "Upgrade")) > 0 })
		a.annotate(t, name, v1alpha1.EmergencyAnnotation+"-")
		if o := a.await(t, name, v1alpha1.ReasonOutsideWindow); o.Phase != v1alpha1.RequestRunning || !slices.Equal(o.DoneNodes, []string{"test-cp-0"}) || len(o.CurrentNodes) > 0 {
			t.Errorf("between two windows: %+v", o)
		}
	})
	contains(t, a.m.lemnos(t, "log", "test"), "override", "a hole in the kernel")

	a.expectCalls(t, "Upgrade", []int{1, 2}, func() {
		a.put(t, manifest("ClusterMaintenance", "freeze", "blockOutsideWindows: true, windows: [{cron: '0 0 * * *', duration: 26h, timeZone: Europe/Berlin}]"))
		if o := a.succeeds(t, name); len(o.DoneNodes) != 3 {
			t.Errorf("status: %+v", o)
		}
		// The spec is behind now, which is reported and lowers nothing.
		if tc := a.m.await(t, "test", string(plan.ReasonSpecBehind)); tc.Status.TalosVersion != "v1.12.7" || tc.Status.Phase != v1alpha1.ClusterRunning {
			t.Errorf("status: %+v", tc.Status)
		}
		contains(t, a.m.kubectl(t, 0, "-n", team, "get", "driftsignals", "-o", "yaml"), "~ talos: v1.12.6 -> v1.12.7")
		a.edit(t, func(spec *v1alpha1.TalosClusterSpec) { spec.TalosVersion = "v1.12.7" })
		a.m.submit(t, a.project)
		a.m.await(t, "test", v1alpha1.ReasonHealthy)
	})
	a.m.applyIn(t, 0, example(t, "requests/maintenance-window"))
	a.m.kubectl(t, 0, "-n", team, "wait", "cmaint", "--all", "--for", "condition=Ready")
}

func (a *asked) runsOnce(t *testing.T) {
	patch := a.put(t, example(t, "requests/patch", "more-inotify", "kept"))
	a.m.kubectl(t, 0, "-n", team, "delete", "cmaint", "--all")
	a.succeeds(t, patch)
	a.sandbox.Management.Stop()

	a.withoutWrites(t, func() {
		a.m = install(t, sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{Lemnosd: daemon}).Kubeconfig)
		a.m.submit(t, a.project)
		a.m.applyIn(t, 0, strings.Join(slices.Collect(maps.Values(a.git)), "\n---\n"))
		for name := range a.git {
			if kind, _, _ := strings.Cut(name, "/"); v1alpha1.NewRequest(kind) != nil {
				failed := strings.HasSuffix(name, "/typo") || strings.HasSuffix(name, "/stale") || strings.HasSuffix(name, "/called-off")
				if o := a.await(t, name, v1alpha1.ReasonAlreadyRan); (o.Phase == v1alpha1.RequestFailed) != failed {
					t.Errorf("%s: %+v", name, o)
				}
			}
		}
		a.settles(t, "NodeOperation/add-general-9", "NodeOperation/retire-general-9", patch)
	})
	if runs := a.m.runs(t, "test"); len(runs) > 0 {
		t.Errorf("it has planned %s", runs[0].Spec.Summary)
	}
}
