package sim

import (
	"testing"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func (r *rig) etcd() *plan.EtcdReport {
	r.t.Helper()
	e := r.engine(r.t.Context(), nil, "")
	defer e.Close()
	report, err := e.Etcd(r.t.Context())
	r.check(err)
	return report
}

func TestEtcdOverItsQuotaHoldsRolloutsUntilItIsDefragmented(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3, workers: 1}, func(r *rig) {
		r.fault("cp-0", "etcd-nospace")
		before := r.etcd()
		if len(before.Alarms) == 0 || before.Alarms[0].Kind != facts.NoSpace {
			r.t.Fatalf("%+v", before)
		}
		r.spec.TalosVersion = "v1.12.7"
		r.patch(needsReboot)
		r.blocked(plan.ReasonEtcdAlarm, "NOSPACE")
		r.expectCalls("ImagePull")

		r.converge("defragment")
		after, order := r.etcd(), r.calls("EtcdDefragment")
		if len(order) != 3 || order[2] != before.Leader || len(after.Alarms) > 0 {
			r.t.Errorf("defragmented %v with the leader %s, leaving %+v", order, before.Leader, after)
		}
		for i, m := range after.Members {
			if m.Size >= before.Members[i].Size {
				r.t.Errorf("%s went from %s to %s", m.Node, before.Members[i].Size, m.Size)
			}
		}
		r.converge()
		r.expectAsDeclared()
	})
}

func TestAnAlarmThatComesBackIsNoSuccess(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1}, func(r *rig) {
		r.fault("cp-0", "etcd-nospace", "full")
		r.blocked(plan.ReasonEtcdAlarm, "really in use", "defragment")
	})
}

func TestNoMemberPausesWhileQuorumDependsOnIt(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 3}, func(r *rig) {
		r.killAt("after defragment", "defragment")
		r.fault(r.calls("EtcdDefragment")[0], "stop-etcd")
		r.settle()
		r.blocked(plan.ReasonWouldLoseQuorum, "would lose quorum", "defragment")
		if calls := r.calls("EtcdDefragment"); len(calls) != 1 {
			r.t.Errorf("defragmented %v", calls)
		}
	})
}
