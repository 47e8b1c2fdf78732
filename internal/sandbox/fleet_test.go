package sandbox_test

import (
	"net/netip"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"

	"lemnos.dev/lemnos/internal/sandbox"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestALightSandboxSpansSeveralBlocks(t *testing.T) {
	t.Parallel()
	s := sandboxtest.Start(t, sandboxtest.Options{Hosts: sandbox.MaxLightHosts, Light: true})
	distinct := map[string]bool{s.VIP: true, s.Spare(t): true}
	for _, host := range s.Hosts {
		distinct[host.Address], distinct[host.MAC], distinct[host.UUID] = true, true, true
		wantEqual(t, s.Subnet.Contains(netip.MustParseAddr(host.Address)), true)
	}
	wantEqual(t, len(distinct), 2+3*sandbox.MaxLightHosts)
	awaitStage(t, insecure(t, s.Hosts[len(s.Hosts)-1].Address), runtime.MachineStageMaintenance)
}
