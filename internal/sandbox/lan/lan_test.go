package lan_test

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/lan/lantest"
)

const server = "127.1.0.1:80"

func TestNothingOffLoopbackReachesTheWire(t *testing.T) {
	wire := &lantest.Wire{}
	link := lan.New(wire).NewLink()
	for address, want := range map[string]string{
		"203.0.113.1:443":          "network is unreachable",
		"10.96.0.1:443":            "network is unreachable",
		"0.0.0.0:443":              "network is unreachable",
		"[2001:db8::1]:443":        "network is unreachable",
		"[::ffff:203.0.113.1]:443": "network is unreachable",
		"registry.invalid:443":     "no such host",
		"localhost:443":            "no such host",
	} {
		if _, err := link.Dial(t.Context(), address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("dial %s: got %v, want %q", address, err, want)
		}
	}
	if dialed := wire.Dialed(); len(dialed) > 0 {
		t.Errorf("the wire was asked for %v", dialed)
	}
}

// serve gives a new link the server's address, and returns its listener.
func serve(t *testing.T, network *lan.Network) (*lan.Link, net.Listener) {
	t.Helper()
	link, at := network.NewLink(), netip.MustParseAddrPort(server)
	listener, err := link.Listen(at.Port())
	if err = errors.Join(err, link.SetAddresses([]netip.Addr{at.Addr()})); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return link, listener
}

// connect returns the accepted end, and a channel for all that the other end reads.
func connect(t *testing.T, network *lan.Network, listener net.Listener) (net.Conn, <-chan string) {
	t.Helper()
	dialed, err := network.Dial(t.Context(), server)
	if err != nil {
		t.Fatal(err)
	}
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	heard := make(chan string, 1)
	go func() {
		text, _ := io.ReadAll(dialed)
		heard <- string(text)
	}()
	return accepted, heard
}

func TestACutLinkHoldsBytesAndClosesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := lan.New(&lantest.Wire{})
		link, listener := serve(t, network)
		talking, heard := connect(t, network, listener)
		closing, heardClose := connect(t, network, listener)

		link.SetCut(true)
		_, _ = io.WriteString(talking, "held")
		_ = closing.Close()
		synctest.Wait()
		if len(heardClose) > 0 {
			t.Error("a close got through the cut")
		}

		link.SetCut(false)
		<-heardClose
		_, _ = io.WriteString(talking, ", then sent")
		_ = talking.Close()
		if got := <-heard; got != "held, then sent" {
			t.Errorf("heard %q", got)
		}
	})
}

func TestAnAddressGoesToItsLatestClaimAndBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := lan.New(&lantest.Wire{})
		defer network.Close()
		first, firstListener := serve(t, network)
		_, stranded := connect(t, network, firstListener)
		first.Strand(netip.MustParseAddrPort(server).Addr())

		second, secondListener := serve(t, network)
		_, closed := connect(t, network, secondListener)
		if err := second.SetAddresses(nil); err != nil {
			t.Fatal(err)
		}
		connect(t, network, firstListener)

		synctest.Wait()
		if len(stranded) != 0 || len(closed) != 1 {
			t.Errorf("ended: stranded connection %d, ordinary one %d; want 0 and 1", len(stranded), len(closed))
		}
	})
}
