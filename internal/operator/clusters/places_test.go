package clusters

import (
	"net"
	"testing"
)

func TestAPassGivesUpItsPlaceToWaitForASilentMachine(t *testing.T) {
	t.Parallel()
	// The kernel takes its connections, and nobody answers them.
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()

	all := make(places, 1)
	first, err := all.take(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	conn, err := first.dial(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := all.take(t.Context()); err != nil {
		t.Fatal(err)
	}
	if first.leave(); len(all) != 1 {
		t.Error("the end of the first pass has freed the place of the second")
	}
}
