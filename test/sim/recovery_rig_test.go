package sim

import (
	"context"
	"crypto/tls"
	"slices"
	"sync"
	"time"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/store/storetest"
)

var ageKey = sync.OnceValues(age.GenerateX25519Identity)

// vault is what outlives a cluster: its backups and its keys. Every laptop has it.
type vault struct {
	backups *backup.Repository
	// from is the ID of the set to restore; by default the latest.
	from   string
	staged *secrets.Rotation
}

func (r *rig) repository() *backup.Repository {
	if r.backups == nil {
		key, err := ageKey()
		r.check(err)
		r.backups = &backup.Repository{
			Store: storetest.NewMemory(), Cluster: "sim", Recipients: []string{key.Recipient().String()}, Identities: []age.Identity{key},
		}
	}
	return r.backups
}

// Stage, Promote and Drop implement engine.KeyStore.
func (r *rig) Stage(rotation *secrets.Rotation) error {
	r.staged = rotation
	return nil
}

func (r *rig) Promote(rotation *secrets.Rotation) error {
	r.secrets = rotation.To
	return nil
}

func (r *rig) Drop(*secrets.Rotation) error {
	r.staged = nil
	return nil
}

// equip gives an engine what its request needs, as the command line does.
func (r *rig) equip(ctx context.Context, c *engine.Config) {
	r.t.Helper()
	request := c.Options.Request
	if c.Keys = r; r.staged != nil {
		c.Rotation = &plan.Rotation{Rotation: r.staged, Staged: true}
	} else if request.Action == plan.Rotate {
		fresh, err := r.secrets.Rotate(request.Key, time.Now())
		r.check(err)
		c.Rotation = &plan.Rotation{Rotation: fresh}
	}
	if r.backups != nil || request.ReadsOnly() {
		c.Backups = r.repository()
	}
	if request.Action != plan.Restore && request.Action != plan.RestoreConfigs {
		return
	}

	open := r.backups.Open
	if request.Action == plan.RestoreConfigs {
		open = r.backups.OpenConfigs
	}
	set, err := open(ctx, r.from)
	r.check(err)
	if request.Action == plan.Restore {
		c.Source, err = engine.StageSet(ctx, set, r.secrets)
	} else {
		c.Source, err = engine.StageConfigs(ctx, set)
	}
	r.check(err)
	r.t.Cleanup(c.Source.Close)
}

// sets lists the complete sets of one kind, the oldest first.
func (r *rig) sets(kind backup.Kind) (sets []*backup.Manifest) {
	r.t.Helper()
	entries, err := r.repository().List(r.t.Context())
	r.check(err)
	for _, e := range entries {
		if e.Manifest != nil && e.Kind == kind {
			sets = append(sets, e.Manifest)
		}
	}
	return sets
}

// backUp takes a backup between the Secrets "before" and "after".
func (r *rig) backUp() {
	r.t.Helper()
	r.storeSecret("before")
	r.converge("backup")
	r.storeSecret("after")
}

func (r *rig) expectRestored() {
	r.t.Helper()
	r.expectSecret("before", true)
	r.expectSecret("after", false)
	r.expectAsDeclared()
}

func (r *rig) controlPlanes() []string {
	return slices.DeleteFunc(r.declared(), func(name string) bool { return name[0] != 'c' })
}

func (r *rig) loseControlPlanes() {
	r.t.Helper()
	for _, name := range r.controlPlanes() {
		r.fault(name, "lose-disk")
	}
	r.settle()
}

func (r *rig) expectBlank(names ...string) {
	r.t.Helper()
	for _, m := range r.status().Machines {
		if blank := m.Problem == "waiting for a config"; blank != slices.Contains(names, m.Name) {
			r.t.Errorf("%s is %s, and the blank ones should be %v", m.Name, m.State, names)
		}
	}
}

// pods returns the UID of each pod that a controller owns.
func (r *rig) pods() (uids []string) {
	r.t.Helper()
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		list, err := api.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		uids = nil
		for _, pod := range list.Items {
			if pod.Annotations[corev1.MirrorPodAnnotationKey] == "" {
				uids = append(uids, string(pod.UID))
			}
		}
		return nil
	})
	return uids
}

// admits reports whether an API of a node answers a client that holds a certificate.
func (r *rig) admits(node, port string, credential secrets.Credential, request string) bool {
	r.t.Helper()
	pair, err := tls.X509KeyPair(credential.Cert, credential.Key)
	r.check(err)
	raw, err := r.sandbox.Dial(r.t.Context(), "tcp", r.hosts[node]+":"+port)
	r.check(err)
	defer raw.Close()
	r.check(raw.SetDeadline(time.Now().Add(5 * time.Second)))

	protocol := "http/1.1"
	if request == "" {
		protocol = "h2"
	}
	conn := tls.Client(raw, &tls.Config{
		InsecureSkipVerify: true, NextProtos: []string{protocol}, //nolint:gosec // only the server's verdict counts
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil },
	})
	if r.check(conn.HandshakeContext(r.t.Context())); request != "" {
		_, _ = conn.Write([]byte(request)) // The answer tells.
	}
	answer := make([]byte, 12)
	n, _ := conn.Read(answer)
	return n > 0 && (request == "" || string(answer) == "HTTP/1.1 200")
}

// expectOnly checks that every node lets in the credentials of the current
// secrets, and none lets in those of a CA that they have replaced.
func (r *rig) expectOnly(old *secrets.Bundle) {
	r.t.Helper()
	replaced := old.Differences(r.secrets)
	if len(replaced) != 1 || r.staged != nil {
		r.t.Fatalf("the secrets differ in %v, and the staged keys are %v", replaced, r.staged)
	}
	for _, bundle := range []*secrets.Bundle{old, r.secrets} {
		talos, err := bundle.TalosClient(time.Now(), time.Hour, "os:admin")
		r.check(err)
		kube, err := bundle.KubernetesClient(time.Now(), time.Hour, "admin", "system:masters")
		r.check(err)
		for _, node := range r.declared() {
			if got := r.admits(node, "50000", talos, ""); got != (bundle == r.secrets || replaced[0] != secrets.TalosCA) {
				r.t.Errorf("Talos on %s admits the %v: %t", node, bundle, got)
			}
		}
		for _, node := range r.controlPlanes() {
			got := r.admits(node, "6443", kube, "GET /api/v1/nodes HTTP/1.1\r\nHost: kubernetes\r\n\r\n")
			if got != (bundle == r.secrets || replaced[0] != secrets.KubernetesCA) {
				r.t.Errorf("Kubernetes on %s admits the %v: %t", node, bundle, got)
			}
		}
	}
}
