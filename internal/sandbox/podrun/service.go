package podrun

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"lemnos.dev/lemnos/internal/sandbox/lan"
)

// openService returns what stands in for the address of the kubernetes Service on
// this node. Each connection to it is relayed to an API server.
func (n *Node) openService() (netip.AddrPort, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.service.IsValid() {
		return n.service, nil
	}
	address := n.runtime.control.Backstage()
	listener, err := lan.Loopback{}.Listen(n.power, address)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("open the kubernetes Service: %w", err)
	}
	n.service = address
	context.AfterFunc(n.power, func() { _ = listener.Close() })
	n.tasks.Go(func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			n.tasks.Go(func() { n.relay(front) })
		}
	})
	return address, nil
}

func (n *Node) relay(front net.Conn) {
	back, err := n.host.DialAPI(n.power)
	if err != nil {
		_ = front.Close()
		return
	}
	defer context.AfterFunc(n.power, func() { _, _ = front.Close(), back.Close() })()
	lan.Splice(front, back)
}
