package ui

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/calendar"
	"lemnos.dev/lemnos/internal/fleet"
	"lemnos.dev/lemnos/internal/version"
)

// objects are a TalosCluster, and what the fleet's watches have of it.
type objects struct {
	tc           *v1alpha1.TalosCluster
	drift        []v1alpha1.DriftSignalSpec
	maintenances []v1alpha1.ClusterMaintenance
	etcdPlans    []*v1alpha1.TalosEtcdBackupSchedule
	configPlans  []*v1alpha1.TalosMachineConfigBackupSchedule
	requests     []*fleet.Request
}

func (m *Management) gather() map[Key]*objects {
	all := map[Key]*objects{}
	for _, tc := range m.clusters.Items() {
		all[Key{tc.Namespace, tc.Name}] = &objects{tc: tc}
	}
	// What names no cluster that exists goes nowhere.
	of := func(namespace, name string) *objects { return cmp.Or(all[Key{namespace, name}], &objects{}) }
	for _, s := range m.drift.Items() {
		o := of(s.Namespace, s.Spec.Cluster)
		o.drift = append(o.drift, s.Spec)
	}
	for _, w := range m.maintenances.Items() {
		o := of(w.Namespace, w.Spec.Cluster)
		o.maintenances = append(o.maintenances, *w)
	}
	for _, s := range m.etcdPlans.Items() {
		o := of(s.Namespace, s.Spec.Cluster)
		o.etcdPlans = append(o.etcdPlans, s)
	}
	for _, s := range m.configPlans.Items() {
		o := of(s.Namespace, s.Spec.Cluster)
		o.configPlans = append(o.configPlans, s)
	}
	for _, kind := range m.requests {
		for _, r := range kind.Items() {
			o := of(r.Namespace, r.Spec.Cluster)
			o.requests = append(o.requests, r)
		}
	}
	return all
}

// summarizeAll puts problems first.
func summarizeAll(all map[Key]*objects) (rows []Summary) {
	for _, o := range all {
		rows = append(rows, o.summary())
	}
	urgency := []Health{Down, Attention, Busy, Idle, Healthy}
	slices.SortFunc(rows, func(a, b Summary) int {
		return cmp.Or(slices.Index(urgency, a.Health)-slices.Index(urgency, b.Health), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	return rows
}

func (o *objects) summary() Summary {
	tc := o.tc
	s := Summary{
		Key: Key{tc.Namespace, tc.Name}, State: o.state(), Machines: int(tc.Status.MachineCount), Working: int(tc.Status.ReadyMachines),
		Talos: tc.Status.TalosVersion, Kubernetes: tc.Status.KubernetesVersion, WantedTalos: spelled(tc.Spec.TalosVersion), WantedKubernetes: spelled(tc.Spec.KubernetesVersion),
		Etcd: tc.Status.Etcd, Drifted: len(o.drift), Window: windowOf(o.maintenances, time.Now()),
	}
	backups := o.backups()
	if i := slices.IndexFunc(backups, func(b Backup) bool { return b.Contents == etcdContents }); i >= 0 {
		s.LastBackup = backups[i].At
	}
	return s
}

// spelled returns a version as a status has it, or nothing for what is none.
func spelled(text string) string {
	v, _ := version.Parse(text) // A failure leaves the zero value.
	return lowest(v)
}

func (o *objects) state() State {
	tc := o.tc
	s := stateOf(tc.Status.Conditions)
	// To the operator, a machine that is down is something to wait for.
	switch running := tc.Status.Phase == v1alpha1.ClusterRunning; {
	case tc.Status.Phase == v1alpha1.ClusterFailed:
		s.Health = Down
		return s
	case running && s.Health != Healthy && (len(tc.Status.Blockers) > 0 || tc.Status.Run == "" && tc.Status.ReadyMachines < tc.Status.MachineCount):
		s.Health = Attention
	case s.Label == v1alpha1.ReasonRunning:
		s.Label = "Changing"
	}
	if i := slices.IndexFunc(o.requests, func(r *fleet.Request) bool { return awaitsApproval(r.Status.Conditions) }); i >= 0 {
		return State{Attention, words(v1alpha1.ReasonAwaitingApproval), "The " + o.requests[i].Kind + " " + o.requests[i].Name + " waits for approval."}
	}
	switch {
	case s.Health == Attention:
	case len(o.drift) > 0 && s.Health != Busy:
		return State{Attention, "Drift", o.drift[0].Message}
	case tc.Spec.Suspend:
		return State{Idle, "Suspended", s.Message}
	case s.Health == Healthy && tc.Status.ObservedGeneration != tc.Generation:
		return State{Busy, "Edited", "The operator has yet to look at the latest edit."}
	}
	return s
}

func awaitsApproval(conditions []metav1.Condition) bool {
	ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	return ready != nil && ready.Reason == v1alpha1.ReasonAwaitingApproval
}

// stateOf reads the three conditions that each of Lemnos's kinds has.
func stateOf(conditions []metav1.Condition) State {
	ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	if ready == nil {
		return State{Busy, "New", "The operator has yet to look at it."}
	}
	s := State{Attention, words(ready.Reason), ready.Message}
	switch {
	case ready.Status == metav1.ConditionTrue:
		s.Health = Healthy
	case ready.Reason == v1alpha1.ReasonUnhealthy || ready.Reason == v1alpha1.ReasonError || awaitsApproval(conditions):
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReconciling):
		s.Health = Busy
	case ready.Reason == v1alpha1.ReasonSuspended || ready.Reason == v1alpha1.ReasonCancelled:
		s.Health = Idle
	}
	return s
}

// words spells a reason such as WaitingForCNI as "Waiting for CNI".
func words(reason string) string {
	var b strings.Builder
	runes := []rune(reason)
	for i, r := range runes {
		opensWord := i+1 < len(runes) && unicode.IsLower(runes[i+1])
		if i > 0 && unicode.IsUpper(r) && (opensWord || unicode.IsLower(runes[i-1])) {
			b.WriteByte(' ')
			if opensWord {
				r = unicode.ToLower(r)
			}
		}
		b.WriteRune(r)
	}
	return b.String()
}

// windowOf goes by the operator's own rule where any of them blocks, and else by the one that opens first.
func windowOf(all []v1alpha1.ClusterMaintenance, now time.Time) *Window {
	advisory := !slices.ContainsFunc(all, func(m v1alpha1.ClusterMaintenance) bool { return m.Spec.BlockOutsideWindows })
	if advisory {
		joined := v1alpha1.ClusterMaintenanceSpec{BlockOutsideWindows: true}
		for i := range all {
			joined.Windows = append(joined.Windows, all[i].Spec.Windows...)
		}
		if all = []v1alpha1.ClusterMaintenance{{Spec: joined}}; len(joined.Windows) == 0 {
			return nil
		}
	}
	v := calendar.Judge(all, now)
	return &Window{Open: v.Open, At: cmp.Or(v.Until, v.Next), Advisory: advisory}
}
