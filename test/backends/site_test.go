// Package backends_test runs the backends that make VMs against the sandbox's stand-ins.
package backends_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/backendtest"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// many is more than a page, at every site.
const many = 53

var owner = backend.Owner{ID: "0123456789abcdef0123456789abcdef", Namespace: "team", Cluster: "prod"}

// site is a stand-in, with its Location and the administrator's Secret.
type site struct {
	*sandboxtest.Sandbox
	name     cloud.Name
	location v1alpha1.LocationSpec
	secret   map[string][]byte
}

func start(t *testing.T, name cloud.Name) site {
	t.Helper()
	s := site{name: name, secret: map[string][]byte{}, Sandbox: sandboxtest.Start(t, sandboxtest.Options{
		Light: true, VMs: many, VMBootTime: 100 * time.Millisecond, Management: name == cloud.KubeVirt,
	})}
	for document := range strings.SplitSeq(string(must(os.ReadFile(s.Locations))(t)), "---\n"+"apiVersion") {
		text := []byte("apiVersion" + document)
		var (
			location v1alpha1.Location
			secret   corev1.Secret
		)
		switch {
		case strings.Contains(document, "kind: Location\n"):
			if ok(t, yaml.UnmarshalStrict(text, &location)); location.Name == string(name) {
				s.location = location.Spec
			}
		case strings.Contains(document, "name: "+string(name)+"-admin\n"):
			ok(t, yaml.UnmarshalStrict(text, &secret))
			s.secret = cloud.Account{Secret: secret.StringData}.Data()
		}
	}
	// Without one, a backend would dial the real service.
	if l := s.location; l.Hetzner != nil && !onLoopback(l.Hetzner.Endpoint) || l.Azure != nil && (!onLoopback(l.Azure.Endpoint) || !onLoopback(l.Azure.Authority)) {
		t.Fatalf("the Location %s has no endpoint on loopback", name)
	}
	return s
}

func onLoopback(endpoint string) bool { return strings.HasPrefix(endpoint, "https://127.") }

func (s site) image() backend.Image {
	file := fmt.Sprintf(backend.PlatformOf(v1alpha1.Backend(s.name)).ImageFile, "amd64")
	return backend.Image{
		Talos: "v1.12.7", SchematicID: cloud.PlainSchematic, Arch: "amd64",
		URL: "https://factory.invalid/image/" + cloud.PlainSchematic + "/v1.12.7/" + file,
	}
}

func (s site) spec(name string, source v1alpha1.MachineSource) backend.Spec {
	return backend.Spec{Name: name, Marks: backend.Marks{Pool: "general", Revision: "1"}, Source: *source.DeepCopy(), Image: s.image()}
}

func (s site) vm(t *testing.T, name string) (vm cloud.VM) {
	t.Helper()
	all := s.VMs(t)
	if i := slices.IndexFunc(all, func(vm cloud.VM) bool { return vm.Name == name }); i >= 0 {
		return all[i]
	}
	return vm
}

func (s site) fault(fault string, args ...string) func(*testing.T) func() {
	return func(t *testing.T) func() {
		s.Fault(t, string(s.name), fault, args...)
		return func() { s.Fault(t, string(s.name), "heal") }
	}
}

// rig has what the three have in common. byHand are the names that a person has taken.
func (s site) rig(source v1alpha1.MachineSource, makeByHand func(t *testing.T, name string) (intact func() bool)) backendtest.Rig {
	var byHand string
	rig := backendtest.Rig{
		Source: source, Image: s.image(), Many: many, SharedNames: true,
		MakeByHand: func(t *testing.T, name string) func() bool {
			byHand = name
			intact := makeByHand(t, name)
			eventually(t, func() error { return s.is(t, name, cloud.Running) })
			t.Cleanup(func() {
				s.Fault(t, s.vm(t, name).Address, "delete-vm")
				eventually(t, func() error { return s.is(t, name, "") })
			})
			return func() bool { return intact() && s.vm(t, name).State == cloud.Running }
		},
		Stop: func(t *testing.T, m backend.Machine) { s.Fault(t, m.Address.String(), "stop-vm") },
		UserData: func(t *testing.T, m backend.Machine) []byte {
			vm := s.vm(t, m.Name)
			if vm.Address != m.Address.String() || vm.Talos != s.image().Talos {
				t.Errorf("%+v is really at %s, with %s", m, vm.Address, vm.Talos)
			}
			return vm.UserData
		},
		Remains: func(t *testing.T) (names []string) {
			for _, vm := range s.VMs(t) {
				if vm.Name != byHand {
					names = append(names, vm.Name)
				}
			}
			for _, left := range s.Leftovers(t) {
				names = append(names, left.Kind+" "+left.Name)
			}
			return names
		},
		Faults: map[backendtest.Fault]func(*testing.T) func(){
			backendtest.LoseCreateReply: s.fault("lose-reply", "create"), backendtest.LoseDeleteReply: s.fault("lose-reply", "delete"),
			backendtest.NoCapacity: s.fault("no-capacity"), backendtest.Quota: s.fault("quota"),
			backendtest.RateLimit: s.fault("rate-limit"), backendtest.BadCredentials: s.fault("bad-credentials"),
			backendtest.Outage: s.fault("outage"), backendtest.Echo: s.fault("leak-secrets"),
		},
		Refusals: []backendtest.Refusal{
			{Name: "a name that is no DNS label", Want: backend.ErrInvalid, Spoil: func(s *backend.Spec) { s.Name = "../" + s.Name }},
			{Name: "a source of another backend", Want: backend.ErrInvalid, Spoil: func(s *backend.Spec) { s.Source = v1alpha1.MachineSource{Hosts: &v1alpha1.HostSource{}} }},
			{Name: "too much user data", Want: backend.ErrInvalid, Spoil: func(s *backend.Spec) { s.UserData = noise(1<<20 + 1) }},
			{Name: "a release without an image", Want: backend.ErrNoImage, Spoil: func(s *backend.Spec) {
				s.Image.Talos, s.Image.URL = "v1.99.0", strings.Replace(s.Image.URL, "v1.12.7", "v1.99.0", 1)
			}},
		},
	}
	for _, name := range []string{"token", "clientSecret"} {
		if secret := s.secret[name]; secret != nil {
			rig.Secrets = append(rig.Secrets, string(secret))
		}
	}
	return rig
}

// is takes no state for a VM that does not exist.
func (s site) is(t *testing.T, name string, state cloud.State) error {
	if got := s.vm(t, name).State; got != state {
		return fmt.Errorf("%s is %q, want %q", name, got, state)
	}
	return nil
}

// noise does not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

// awaitMachine returns the owner's only machine once it is done.
func awaitMachine(t *testing.T, b backend.Backend, done func(backend.Machine) bool) backend.Machine {
	t.Helper()
	var machines []backend.Machine
	eventually(t, func() error {
		if machines = must(b.List(t.Context()))(t); len(machines) != 1 || !done(machines[0]) {
			return fmt.Errorf("the list has %+v", machines)
		}
		return nil
	})
	return machines[0]
}

func isUp(m backend.Machine) bool { return m.State == v1alpha1.MachineRunning && m.Address.IsValid() }

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func wantError(t *testing.T, err, kind error, parts ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || slices.ContainsFunc(parts, func(p string) bool { return !strings.Contains(err.Error(), p) }) {
		t.Errorf("got the error %v, want %v with %q", err, kind, parts)
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }
