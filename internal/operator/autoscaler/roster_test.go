package autoscaler

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/autoscaler/wire"
)

// sample has a pool of 5: two have joined, two are on their way, and one is only a name.
func sample(least int32) *v1alpha1.Roster {
	asked := &metav1.Time{Time: metav1.Unix(1, 0).Time}
	return &v1alpha1.Roster{
		Pools: []v1alpha1.RosterPool{
			{Name: "burst", Size: 5, Autoscaling: &v1alpha1.Autoscaling{Min: least, Max: 8}},
			{Name: "fixed", Size: 1},
		},
		Machines: []v1alpha1.RosterMachine{
			{Name: "b0", Pool: "burst", ProviderID: "vm://0", RequestedAt: asked, State: v1alpha1.MachineRunning, Joined: true},
			{Name: "b1", Pool: "burst"},
			{Name: "b2", Pool: "burst", ProviderID: "vm://2", RequestedAt: asked, State: v1alpha1.MachineCreating},
			{Name: "b3", Pool: "burst", ProviderID: "vm://3", RequestedAt: asked, State: v1alpha1.MachineRunning},
			{Name: "b4", Pool: "burst", ProviderID: "vm://4", RequestedAt: asked, State: v1alpha1.MachineRunning, Joined: true},
			{Name: "b5", Pool: "burst", ProviderID: "vm://5", Joined: true, Leaving: v1alpha1.LeavingReplaced},
			{Name: "b6", Pool: "burst", ProviderID: "vm://6", Joined: true, Leaving: v1alpha1.LeavingScaledDown},
			{Name: "f0", Pool: "fixed", ProviderID: "vm://f", Joined: true},
		},
	}
}

// outcome is the size of the pool burst, and the machines that the autoscaler has sent away.
func outcome(r *v1alpha1.Roster) string {
	words := []string{fmt.Sprint(r.Pool("burst").Size)}
	for _, m := range r.Machines {
		if m.Leaving == v1alpha1.LeavingAutoscaler {
			words = append(words, m.Name)
		}
	}
	return strings.Join(words, " ")
}

func removing(ids ...string) edit {
	var nodes []*wire.Node
	for _, id := range ids {
		nodes = append(nodes, &wire.Node{ProviderId: id, Name: id})
	}
	return remove(nodes)
}

func TestEdits(t *testing.T) {
	for name, tt := range map[string]struct {
		min   int32
		edits []edit
		want  string
		code  codes.Code
	}{
		"an increase up to max":   {edits: []edit{increase(3)}, want: "8"},
		"an increase past max":    {edits: []edit{increase(4)}, want: "5", code: codes.FailedPrecondition},
		"an increase that wraps":  {edits: []edit{increase(math.MaxInt32)}, want: "5", code: codes.FailedPrecondition},
		"an increase that lowers": {edits: []edit{increase(-1)}, want: "5", code: codes.InvalidArgument},

		"a decrease takes what has no entry first": {edits: []edit{increase(2), decrease(-2)}, want: "5"},
		"then what was not asked for":              {edits: []edit{increase(1), decrease(-2)}, want: "4 b1"},
		"then the latest":                          {edits: []edit{decrease(-2)}, want: "3 b1 b3"},
		"down to those that have joined":           {edits: []edit{decrease(-3)}, want: "2 b1 b2 b3"},
		"and no further":                           {edits: []edit{decrease(-4)}, want: "5", code: codes.FailedPrecondition},
		"a decrease below min":                     {min: 5, edits: []edit{decrease(-1)}, want: "5", code: codes.FailedPrecondition},
		"a decrease that wraps":                    {edits: []edit{decrease(math.MinInt32)}, want: "5", code: codes.FailedPrecondition},
		"a decrease that raises":                   {edits: []edit{decrease(1)}, want: "5", code: codes.InvalidArgument},

		"a deletion lowers the size":        {edits: []edit{removing("vm://0", pendingPrefix+"b1")}, want: "3 b0 b1"},
		"once, if it is repeated":           {min: 4, edits: []edit{removing("vm://0"), removing("vm://0")}, want: "4 b0"},
		"once, under two IDs":               {edits: []edit{removing("vm://2", pendingPrefix+"b2")}, want: "4 b2"},
		"not for one that is gone":          {edits: []edit{removing("vm://9")}, want: "5"},
		"not for one that leaves already":   {edits: []edit{removing("vm://5", "vm://6")}, want: "5 b6"},
		"none is deleted below min":         {min: 4, edits: []edit{removing("vm://0", "vm://4")}, want: "5", code: codes.FailedPrecondition},
		"none with another pool's machine":  {edits: []edit{removing("vm://0", "vm://f")}, want: "5", code: codes.InvalidArgument},
		"a Node without an ID goes by name": {edits: []edit{remove([]*wire.Node{{Name: "b3"}})}, want: "4 b3"},
		"one with another ID does not":      {edits: []edit{remove([]*wire.Node{{Name: "b3", ProviderId: "other://3"}, {}})}, want: "5"},
	} {
		t.Run(name, func(t *testing.T) {
			r, code := sample(tt.min), codes.OK
			for _, change := range tt.edits {
				code = max(code, status.Code(change(r, r.Pool("burst"))))
			}
			if got := outcome(r); got != tt.want || code != tt.code {
				t.Errorf("got %q and %s, want %q and %s", got, code, tt.want, tt.code)
			}
		})
	}
}

func TestInstancesCarryTheProblemsOfThoseNotMade(t *testing.T) {
	for reason, want := range map[string]string{
		v1alpha1.ReasonNoCapacity:         "NoCapacity CLASS_OUT_OF_RESOURCES",
		v1alpha1.ReasonQuotaExceeded:      "QuotaExceeded CLASS_OUT_OF_RESOURCES",
		v1alpha1.ReasonCredentialsRefused: v1alpha1.ReasonCredentialsRefused + " CLASS_OTHER",
		v1alpha1.ReasonRateLimited:        "",
		v1alpha1.ReasonTooManyUnhealthy:   "",
	} {
		r, problem := sample(0), &v1alpha1.Problem{Reason: reason}
		r.Pool("burst").Problem, r.Machine("b0").Problem, r.Machine("b3").Problem = problem, problem, problem
		var got []string
		for _, instance := range instances(r, r.Pool("burst")) {
			line := instance.GetId() + " " + strings.TrimPrefix(instance.GetStatus().GetState().String(), "STATE_") + " "
			if f := instance.GetStatus().GetFailure(); f != nil {
				line += f.GetCode() + " " + f.GetClass().String()
			}
			got = append(got, line)
		}
		if diff := cmp.Diff([]string{
			"vm://0 RUNNING ", "lemnos-pending://b1 CREATING " + want, "vm://2 CREATING ", "vm://3 CREATING " + want,
			"vm://4 RUNNING ", "vm://5 DELETING ", "vm://6 DELETING ",
		}, got); diff != "" {
			t.Errorf("with %s:\n%s", reason, diff)
		}
	}
}

func TestTemplateNode(t *testing.T) {
	node := templateNode("burst", &v1alpha1.NodeTemplate{
		Capacity: v1alpha1.Capacity{CPUs: 4, MemoryMiB: 8192, DiskGiB: 80}, Arch: "arm64",
		Labels: map[string]string{"tier": "spot"}, Taints: map[string]string{"b": "NoExecute", "a": "yes:NoSchedule"},
	})
	got := map[string]string{}
	for name, all := range node.Status.Capacity {
		free := node.Status.Allocatable[name]
		got[string(name)] = free.String() + " of " + all.String()
	}
	for _, diff := range []string{
		cmp.Diff(map[string]string{"cpu": "3950m of 4", "memory": "7708Mi of 8Gi", "ephemeral-storage": "73472Mi of 80Gi", "pods": "110 of 110"}, got),
		cmp.Diff([]corev1.Taint{{Key: "a", Value: "yes", Effect: "NoSchedule"}, {Key: "b", Effect: "NoExecute"}}, node.Spec.Taints),
		cmp.Diff(map[string]string{"kubernetes.io/arch": "arm64", "kubernetes.io/os": "linux", "kubernetes.io/hostname": "burst-template", "tier": "spot"}, node.Labels),
	} {
		if diff != "" {
			t.Error(diff)
		}
	}
	if tiny := templateNode("a", &v1alpha1.NodeTemplate{}); !tiny.Status.Allocatable.Memory().IsZero() {
		t.Errorf("a machine with no memory offers %s", tiny.Status.Allocatable.Memory())
	}
}
