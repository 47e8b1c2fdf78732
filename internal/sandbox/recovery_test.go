package sandbox_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestRecovery(t *testing.T) { inBothTiers(t, testRecovery) }

func testRecovery(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 1, Containers: true, Light: light}, noDiscovery)
	c := r.configure(t, 0, r.controlPlane(t, 0))
	bootstrap(t, c)
	r.useTalosctl(t)
	r.talosctl(t, "kubeconfig", "-n", r.at(0), "kubeconfig")
	r.awaitOutput(t, "node/node-0", "kubectl", "get", "nodes", "-o", "name")
	r.kubectl(t, "create", "secret", "generic", "kept", "--from-literal=a=b")
	r.talosctl(t, "etcd", "snapshot", "-n", r.at(0), "etcd.db")
	identity := []string{"get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}"}
	good, oldID, uid := must(os.ReadFile(filepath.Join(r.dir, "etcd.db")))(t), etcdStatus(t, c).GetMemberId(), r.kubectl(t, identity...)
	r.kubectl(t, "create", "secret", "generic", "later")

	t.Run("a snapshot holds Kubernetes's keys", func(t *testing.T) {
		d := openDatabase(t, good)
		wantEqual(t, stored[*corev1.Node](t, d, "/registry/minions/node-0", "").Name, "node-0")
		wantEqual(t, string(stored[*corev1.Namespace](t, d, "/registry/namespaces/kube-system", "").UID), uid)
		wantEqual(t, string(stored[*corev1.Secret](t, d, "/registry/secrets/default/kept", r.secrets.Secrets.SecretboxEncryptionSecret).Data["a"]), "b")
	})
	t.Run("out of space, only reads and deletes work", func(t *testing.T) { checkKubernetesWithoutSpace(t, r, c) })

	restore := func(t *testing.T, upload []byte) error {
		t.Helper()
		if upload != nil {
			must(c.EtcdRecover(bounded(t), bytes.NewReader(upload)))(t)
		}
		return c.Bootstrap(bounded(t), &machine.BootstrapRequest{RecoverEtcd: true})
	}
	wantFailure := func(t *testing.T, upload []byte, message string) {
		t.Helper()
		ok(t, restore(t, upload))
		eventually(t, func() error {
			if event := awaitService(t, c, "etcd", "Failed", false); !strings.HasPrefix(event, "Failed to run pre stage: "+message) {
				return errors.New(event)
			}
			return nil
		})
	}
	replace := func(t *testing.T) {
		t.Helper()
		r.Fault(t, r.at(0), "lose-disk")
		c = r.configure(t, 0, r.controlPlane(t, 0))
	}

	wantStatus(t, restore(t, good), codes.AlreadyExists, notEmpty)
	replace(t)
	r.Fault(t, r.at(0), "discard-recovery")
	ok(t, restore(t, good))
	awaitService(t, c, "kubelet", "Preparing", false)
	wantFailure(t, nil, "error verifying snapshot: stat /var/lib/etcd.snapshot: no such file or directory")
	wantFailure(t, bytes.Repeat([]byte("junk"), 4096), "error verifying snapshot: invalid database")
	wantFailure(t, good[:len(good)/2], "error verifying snapshot: snapshot file integrity check failed")

	corrupt := slices.Clone(good)
	corrupt[len(corrupt)-1]++
	wantFailure(t, corrupt, "error recovering from the snapshot: expected sha256")
	wantStatus(t, restore(t, good), codes.AlreadyExists, notEmpty)

	replace(t)
	r.talosctl(t, "bootstrap", "-n", r.at(0), "--recover-from", "etcd.db")
	awaitRoster(t, c, map[string]bool{"node-0": true})
	id := etcdStatus(t, c).GetMemberId()
	wantEqual(t, id != oldID, true)
	r.awaitOutput(t, "kept Yg==", "kubectl", "get", "secrets", "-o", "jsonpath={.items[*].metadata.name} {.items[*].data.a}")
	wantEqual(t, r.kubectl(t, identity...), uid)

	t.Run("a raw copy of a corrupt database keeps its alarm", func(t *testing.T) {
		r.Fault(t, r.at(0), "etcd-corrupt")
		eventually(t, func() error { return differs(errOf(r.run(t, "kubectl", "get", "nodes")) != nil, true) })
		raw := rawDatabase(t, c)
		replace(t)
		r.withoutKubernetes(t)
		r.talosctl(t, "bootstrap", "-n", r.at(0), "--recover-from", r.write(t, "raw.db", string(raw)), "--recover-skip-hash-check")
		wantEqual(t, alarms(t, c), map[string]uint64{"CORRUPT": id})
		disarm(t, c)
		stored[*corev1.Node](t, openDatabase(t, must(snapshot(bounded(t), c))(t)), "/registry/minions/node-0", "")
	})
	wantEqual(t, r.rules(t), nil)
}

func checkKubernetesWithoutSpace(t *testing.T, r *rig, c *client.Client) {
	write := func() error { return errOf(r.run(t, "kubectl", "create", "configmap", "probe")) }
	wantRefusal := func() {
		t.Helper()
		eventually(t, func() error {
			return differs(strings.Contains(fmt.Sprint(write()), "etcdserver: mvcc: database space exceeded"), true)
		})
		eventually(t, func() error { return differs(alarms(t, c)["NOSPACE"] != 0, true) })
	}
	r.kubectl(t, "create", "configmap", "spare")
	r.Fault(t, r.at(0), "etcd-nospace")
	wantRefusal()
	r.kubectl(t, "get", "secret", "kept")
	r.kubectl(t, "delete", "configmap", "spare")
	disarm(t, c)
	wantRefusal()
	ok(t, send(t, c, "EtcdDefragment"))
	disarm(t, c)
	ok(t, write())
}

// large is the least size of a database that is over its quota.
const large = 16 << 20

// checkSpace needs a healthy cluster, and leaves it so.
func checkSpace(t *testing.T, r *rig, nodes []*client.Client) {
	isLarge := func() (sizes []bool) {
		for _, c := range nodes {
			sizes = append(sizes, etcdStatus(t, c).GetDbSize() > large)
		}
		return sizes
	}
	r.Fault(t, r.at(0), "etcd-nospace")
	wantText(t, strings.Join(etcdStatus(t, nodes[2]).GetErrors(), ""), "memberID:", "alarm:NOSPACE")
	eventually(t, func() error { return differs(etcdStatus(t, nodes[2]).GetDbSizeInUse() < large/4, true) })
	ok(t, send(t, nodes[1], "EtcdDefragment"))
	wantEqual(t, isLarge(), []bool{true, false, true})
	for _, c := range nodes {
		ok(t, send(t, c, "EtcdDefragment"))
	}
	disarm(t, nodes[0])
	wantEqual(t, len(alarms(t, nodes[2])), 0)
}
