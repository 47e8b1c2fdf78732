package sandbox_test

import (
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/client"
	"google.golang.org/protobuf/types/known/durationpb"

	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestAnApplyThatCutsAMemberOff(t *testing.T) { inBothTiers(t, testAnApplyThatCutsAMemberOff) }

func testAnApplyThatCutsAMemberOff(t *testing.T, light bool) {
	const noAddress = "machine: {network: {interfaces: [{interface: eth0, dhcp: false}]}}"
	r := newRig(t, sandboxtest.Options{Hosts: 3, Light: light}).withoutKubernetes(t)
	var nodes []*client.Client
	for i := range r.Hosts {
		nodes = append(nodes, r.configure(t, i, r.controlPlane(t, i)))
	}
	bootstrap(t, nodes[0])
	awaitRoster(t, nodes[0], threeVoters)
	awaitHealthy(t, nodes...)

	// One of three may go.
	must(apply(t, nodes[2], inMode(modeNoReboot, r.controlPlane(t, 2, noAddress))))(t)
	awaitClosed(t, r.at(2))
	// Quorum now depends on the others, which may still gain an address.
	spare := r.Spare(t)
	must(apply(t, nodes[0], auto(r.controlPlane(t, 0, "machine: {network: {interfaces: [{interface: eth0, dhcp: true, addresses: ["+spare+"/24]}]}}"))))(t)
	awaitHealthy(t, r.admin(t, spare))
	time.Sleep(time.Second) // for the member that was cut off to start again, where nobody hears it
	wantEqual(t, r.rules(t), nil)

	try := inMode(modeTry, r.controlPlane(t, 1, noAddress))
	try.TryModeTimeout = durationpb.New(time.Hour)
	must(apply(t, nodes[1], try))(t)
	awaitClosed(t, r.at(1))
	wantEqual(t, r.Report(t).Violations, []referee.Violation{
		{Rule: referee.QuorumLost, Host: r.at(1), Detail: "ApplyConfiguration left 1 of 3 etcd voters running"},
	})
}
