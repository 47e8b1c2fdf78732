package hosts_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/hosts"
)

func TestAssign(t *testing.T) {
	// A claim is a machine of the cluster "c". "!" marks a Host that is being
	// deleted, and "?" a claim of a namesake in another namespace.
	for name, c := range map[string]struct {
		controlPlanes, workers int32
		claims, want           string
	}{
		"all there":                       {1, 1, "cp-0 w-0", "[c-cp-0 c-w-0], vacant [], surplus []"},
		"scaled up":                       {3, 1, "cp-0", "[c-cp-0], vacant [c-cp-1 c-cp-2 c-w-0], surplus []"},
		"scaled down":                     {1, 1, "cp-0 w-0 w-1", "[c-cp-0 c-w-0], vacant [], surplus [w-1]"},
		"a namesake's is not ours":        {1, 1, "cp-0 w-0?", "[c-cp-0], vacant [c-w-0], surplus []"},
		"a slot waits for its old Host":   {1, 2, "cp-0 w-0! w-1", "[c-cp-0 c-w-1], vacant [], surplus [w-0!]"},
		"the only control plane stays":    {1, 0, "cp-0!", "[c-cp-0], vacant [], surplus []"},
		"control planes go one at a time": {3, 0, "cp-0! cp-1! cp-2!", "[c-cp-1 c-cp-2], vacant [], surplus [cp-0!]"},
		"and not while one is missing":    {3, 0, "cp-0! cp-1", "[c-cp-0 c-cp-1], vacant [c-cp-2], surplus []"},
	} {
		template := &v1alpha1.MachineTemplate{Spec: v1alpha1.MachineSource{Hosts: &v1alpha1.HostSource{}}}
		tc := &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ours", Name: "c"}, Spec: v1alpha1.TalosClusterSpec{
			ControlPlane: v1alpha1.ControlPlane{Replicas: &c.controlPlanes, MachineTemplate: template},
			Workers:      []v1alpha1.Pool{{Name: "w", Replicas: &c.workers, MachineTemplate: template}},
		}}
		var all []v1alpha1.Host
		for word := range strings.FieldsSeq(c.claims) {
			host := v1alpha1.Host{ObjectMeta: metav1.ObjectMeta{Name: word}}
			host.Status.Claim = &v1alpha1.Claim{Namespace: "ours", Cluster: "c", Pool: "w", Machine: "c-" + strings.TrimRight(word, "!?")}
			if word[0] == 'c' {
				host.Status.Claim.Pool = "controlplane"
			}
			switch word[len(word)-1] {
			case '!':
				host.DeletionTimestamp = &metav1.Time{}
			case '?':
				host.Status.Claim.Namespace = "theirs"
			}
			all = append(all, host)
		}

		slots, err := hosts.Slots(tc)
		if err != nil {
			t.Fatal(err)
		}
		a := hosts.Assign(tc, slots, all)
		var vacant, surplus []string
		for _, slot := range a.Vacant {
			vacant = append(vacant, slot.Machine)
		}
		for _, host := range a.Surplus {
			surplus = append(surplus, host.Name)
		}
		if got := fmt.Sprintf("%v, vacant %v, surplus %v", slices.Sorted(maps.Keys(a.Hosts)), vacant, surplus); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
