package referee_test

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"

	"lemnos.dev/lemnos/internal/sandbox/referee"
)

func host(id uint64) referee.Host {
	return referee.Host{Machine: fmt.Sprint(id), Address: fmt.Sprint("127.1.0.", id), Cluster: "test"}
}

func TestRules(t *testing.T) {
	two, three := []uint64{1, 2}, []uint64{1, 2, 3}
	older, newer := version.MustParse("1.33.4"), version.MustParse("1.34.0")
	eraseAll := func(r *referee.Referee, dismantled bool) {
		for _, id := range three {
			r.MemberDown(host(id))
			r.DataErased(host(id), dismantled)
		}
	}
	stop := func(r *referee.Referee, call string, dismantled bool, ids ...uint64) {
		for _, id := range ids {
			r.MemberStopped(host(id), call, three, true)
			r.DataErased(host(id), dismantled)
		}
	}
	// Each case starts from a cluster with three running members.
	for name, tc := range map[string]struct {
		act  func(*referee.Referee)
		want []referee.Rule
	}{
		"one of three may stop": {act: func(r *referee.Referee) { r.MemberStopped(host(1), "Reboot", three, false) }},
		"a second may not": {want: []referee.Rule{referee.QuorumLost}, act: func(r *referee.Referee) {
			r.MemberDown(host(1))
			r.MemberStopped(host(2), "Reboot", three, false)
		}},
		"quorum that a fault took is not lost again": {act: func(r *referee.Referee) {
			r.MemberDown(host(1))
			r.MemberDown(host(2))
			r.MemberStopped(host(3), "Reset", three, true)
		}},
		"one of two may reboot": {act: func(r *referee.Referee) { r.MemberStopped(host(1), "Reboot", two, false) }},
		"one of two may not be wiped": {want: []referee.Rule{referee.QuorumLost}, act: func(r *referee.Referee) {
			r.MemberStopped(host(1), "Reset", two, true)
		}},
		"resets that cost quorum stand while a member runs": {want: []referee.Rule{referee.QuorumLost}, act: func(r *referee.Referee) {
			stop(r, referee.Reset, true, 1, 2)
		}},
		"resets that cost quorum stand until the restore": {want: []referee.Rule{referee.QuorumLost}, act: func(r *referee.Referee) {
			stop(r, referee.Reset, false, 1, 2, 3)
		}},
		"a teardown may cost quorum": {act: func(r *referee.Referee) { stop(r, referee.Reset, true, 1, 2, 3) }},
		"a restore may cost quorum": {act: func(r *referee.Referee) {
			stop(r, referee.Reset, false, 1, 2, 3)
			r.Founded(host(1), true)
		}},
		"a restore beside a running member excuses nothing": {want: []referee.Rule{referee.QuorumLost, referee.SecondCluster}, act: func(r *referee.Referee) {
			stop(r, referee.Reset, false, 1, 2)
			r.Founded(host(1), true)
		}},
		"a restore excuses no other call": {want: []referee.Rule{referee.QuorumLost}, act: func(r *referee.Referee) {
			stop(r, "Shutdown", false, 1, 2, 3)
			r.Founded(host(1), true)
		}},
		"a removal that etcd refuses is no violation": {act: func(r *referee.Referee) { r.Removing(host(1), 2) }},
		"a restore beside running members is a second cluster": {want: []referee.Rule{referee.SecondCluster}, act: func(r *referee.Referee) {
			r.Founded(host(4), true)
		}},
		"an empty cluster after a wipe of data alone is a second one": {want: []referee.Rule{referee.SecondCluster}, act: func(r *referee.Referee) {
			eraseAll(r, false)
			r.Founded(host(1), false)
		}},
		"a dismantled cluster may be formed anew": {act: func(r *referee.Referee) {
			eraseAll(r, true)
			r.Founded(host(1), false)
		}},
		"another identity is another cluster": {act: func(r *referee.Referee) { r.Founded(referee.Host{Machine: "4", Cluster: "other"}, false) }},
		"an API server may not fall behind a kubelet": {want: []referee.Rule{referee.KubeletTooNew}, act: func(r *referee.Referee) {
			r.KubeletUp(host(1), newer)
			r.APIServerUp(host(2), older)
		}},
		"a kubelet may follow an API server": {act: func(r *referee.Referee) {
			r.APIServerUp(host(2), older)()
			r.APIServerUp(host(2), newer)
			r.KubeletUp(host(1), newer)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := referee.New()
			r.Founded(host(1), false)
			for _, id := range three {
				r.MemberUp(host(id), id)
			}
			tc.act(r)
			var got []referee.Rule
			for _, violation := range r.Report().Violations {
				got = append(got, violation.Rule)
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("got %v, want %v", got, tc.want)
			}
		})
	}
}
