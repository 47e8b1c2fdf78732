package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/referee"
)

// The files in a sandbox's directory.
const (
	manifestFile = "sandbox.json"
	reportFile   = "sandbox-report.json"
	lockFile     = "sandbox.lock"
)

// Manifest is the content of sandbox.json, which exists while a sandbox is ready.
type Manifest struct {
	Hosts  []Host       `json:"hosts"`
	VIP    string       `json:"vip"`
	Subnet netip.Prefix `json:"subnet"`
	// Kubeconfig is the absolute path of the management cluster's, if there is one.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// KubeadmKubeconfig is the same for the kubeadm cluster.
	KubeadmKubeconfig string `json:"kubeadmKubeconfig,omitempty"`
	// Locations is the absolute path of the clouds' manifests, if there is room for VMs.
	Locations string `json:"locations,omitempty"`
	// TenantAccounts are the accounts that no Location names.
	TenantAccounts map[cloud.Name]cloud.Account `json:"tenantAccounts,omitempty"`
	// Control and Token lead the other commands to this sandbox and no other,
	// even if the file outlives it and its range is taken again.
	Control netip.AddrPort `json:"control"`
	Token   string         `json:"token"`
}

type faultRequest struct {
	Address, Fault string
	Args           []string
}

// Run keeps a sandbox up until ctx ends, for [Inject] and [ReadReport] to reach
// through options.Dir. It calls ready once sandbox.json is written.
func Run(ctx context.Context, options Options, ready func(Manifest)) error {
	in := func(name string) string { return filepath.Join(options.Dir, name) }
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(in(lockFile))
	if locked, err := lock.TryLock(); err != nil || !locked {
		return errors.Join(fmt.Errorf("another sandbox is running in %s", options.Dir), err)
	}
	defer func() { _ = lock.Close() }()
	if err := errors.Join(os.RemoveAll(in(manifestFile)), os.RemoveAll(in(reportFile))); err != nil {
		return err
	}

	s, err := Start(ctx, options)
	if err != nil {
		return err
	}
	defer s.Close()
	manifest := Manifest{Hosts: append([]Host{}, s.Hosts...), VIP: s.VIP, Subnet: s.Subnet(), Control: netip.MustParseAddrPort(s.addresses.Socket().Addr().String()), Token: rand.Text()}
	if s.Management != nil {
		manifest.Kubeconfig = s.Management.Kubeconfig
	}
	if s.Kubeadm != nil {
		manifest.KubeadmKubeconfig = s.Kubeadm.KubeconfigPath
	}
	manifest.Locations, manifest.TenantAccounts = s.Locations, s.TenantAccounts()
	server := &http.Server{Handler: s.controlHandler(manifest.Token), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(s.addresses.Socket()) }() // ends when Close frees the range

	if err := writeJSON(in(manifestFile), manifest); err != nil {
		return err
	}
	ready(manifest)
	<-ctx.Done()
	return errors.Join(writeJSON(in(reportFile), s.Report()), os.Remove(in(manifestFile)))
}

func (s *Sandbox) controlHandler(token string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /report", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(s.Report()) // the caller sees a cut-off answer
	})
	mux.HandleFunc("POST /vms", func(w http.ResponseWriter, r *http.Request) {
		inventory, err := s.Inventory(r.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(inventory) // the caller sees a cut-off answer
	})
	mux.HandleFunc("POST /fault", func(w http.ResponseWriter, r *http.Request) {
		var req faultRequest
		err := json.NewDecoder(r.Body).Decode(&req)
		if err == nil {
			err = s.Fault(req.Address, req.Fault, req.Args...)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "that sandbox has stopped, and another has its address", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// Inject calls [Sandbox.Fault] on the sandbox that runs in dir.
func Inject(ctx context.Context, dir, address, fault string, args ...string) error {
	body, err := json.Marshal(faultRequest{Address: address, Fault: fault, Args: args})
	if err == nil {
		_, err = call(ctx, dir, "/fault", body)
	}
	return err
}

// ReadReport returns the report of the sandbox that runs in dir, or of the one
// that last stopped there.
func ReadReport(ctx context.Context, dir string) (report referee.Report, err error) {
	text, err := os.ReadFile(filepath.Join(dir, reportFile))
	if err != nil {
		text, err = call(ctx, dir, "/report", nil)
	}
	if err == nil {
		err = json.Unmarshal(text, &report)
	}
	return report, err
}

// ReadInventory calls [Sandbox.Inventory] on the sandbox that runs in dir.
func ReadInventory(ctx context.Context, dir string) (inventory cloud.Inventory, err error) {
	text, err := call(ctx, dir, "/vms", nil)
	if err == nil {
		err = json.Unmarshal(text, &inventory)
	}
	return inventory, err
}

func call(ctx context.Context, dir, path string, body []byte) ([]byte, error) {
	notRunning := fmt.Errorf("no sandbox is running in %s; start one with `lemnos-sandbox up`", dir)
	text, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notRunning
	}
	var manifest Manifest
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", manifestFile, err)
	}

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+manifest.Control.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+manifest.Token)
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return lan.Loopback{}.Dial(ctx, manifest.Control)
	}}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, errors.Join(notRunning, err)
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = errors.New(strings.TrimSpace(string(answer)))
	}
	return answer, err
}

func writeJSON[T Manifest | referee.Report](path string, value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(text, '\n'), 0o600)
}
