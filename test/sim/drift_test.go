package sim

import (
	"context"
	"fmt"
	"strings"
	"testing"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// operated is formed under an operator.
func operated(t *testing.T, s shape, test func(*rig)) {
	t.Helper()
	formed(t, s, func(r *rig) {
		r.laptop = newOperator("a/prod", "1")
		r.converge()
		r.laptop.operator.Fresh = false
		test(r)
	})
}

// upgradeByHand gives a node what an edit of its entry would, and leaves the spec as it was.
func (r *rig) upgradeByHand(name string, edit func(*v1alpha1.Node)) {
	r.t.Helper()
	before := *r.node(name)
	edit(r.node(name))
	r.spec.Allow = []string{"downgrade"}
	steps := r.plan().Steps
	*r.node(name), r.spec.Allow = before, nil
	r.talosctl(name, func(ctx context.Context, api machineapi.MachineServiceClient) error {
		_, err := api.Upgrade(ctx, &machineapi.UpgradeRequest{Image: steps[len(steps)-1].Installer})
		return err
	})
	r.settle()
}

func (r *rig) expectDrift(want string) {
	r.t.Helper()
	e := r.engine(r.t.Context(), nil, "")
	defer e.Close()
	review, err := e.Review(r.t.Context(), true)
	r.check(err)
	var got []string
	for _, d := range review.Drifts {
		if len(d.Aspects) > 0 {
			got = append(got, fmt.Sprintf("%s %v correctable=%t", d.Node, d.Aspects, d.Correctable))
		}
	}
	if strings.Join(got, "; ") != want {
		r.t.Errorf("the drift is %q, want %q", got, want)
	}
}

func TestANodeThatIsAheadHasDriftedAndIsNeverLowered(t *testing.T) {
	t.Parallel()
	operated(t, small, func(r *rig) {
		r.upgradeByHand("w-0", func(n *v1alpha1.Node) { n.TalosVersion = nextPatch })
		r.expectDrift("w-0 [version] correctable=false")
		r.blocked(plan.ReasonSpecBehind, nextPatch, "allow overwrite-drift=w-0")
		r.expectCalls("Upgrade", "w-0")

		r.node("w-0").TalosVersion = nextPatch
		r.expectDrift("")
	})
}

func TestADowngradeByHandIsUndoneOnlyByConsent(t *testing.T) {
	t.Parallel()
	operated(t, small, func(r *rig) {
		r.upgradeByHand("w-0", func(n *v1alpha1.Node) { n.TalosVersion = "v1.12.5" })
		r.expectDrift("w-0 [version] correctable=true")
		r.blocked(plan.ReasonDrift, "v1.12.5")
		r.expectCalls("Upgrade", "w-0")

		r.converge("allow overwrite-drift=w-0")
		r.expectAsDeclared()
		r.expectDrift("")
	})
}

func TestACorrectionDropsNoExtension(t *testing.T) {
	t.Parallel()
	operated(t, small, func(r *rig) {
		r.upgradeByHand("w-0", func(n *v1alpha1.Node) { n.Image = &v1alpha1.Image{Extensions: []string{"siderolabs/iscsi-tools"}} })
		r.expectDrift("w-0 [schematic] correctable=true")
		r.blocked(plan.ReasonDropsExtension, "iscsi-tools", "allow overwrite-drift=w-0")
		r.expectCalls("Upgrade", "w-0")
	})
}

func TestAnEditThatHasYetToRollOutIsNoDrift(t *testing.T) {
	t.Parallel()
	operated(t, shape{controlPlanes: 1, workers: 1, kubernetes: "v1.33.4"}, func(r *rig) {
		r.spec.TalosVersion, r.spec.KubernetesVersion, r.spec.Labels = nextPatch, "v1.34.3", map[string]string{"new": "label"}
		r.expectDrift("")
		r.converge("only talos", "node cp-0")
		r.expectDrift("")
		r.converge()
		r.expectDrift("")
	})
}
