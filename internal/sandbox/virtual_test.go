package sandbox_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// inVirtualCluster runs test on three control planes and a worker, under virtual time.
func inVirtualCluster(t *testing.T, test func(t *testing.T, r *rig, nodes []*client.Client)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Sandbox: sandboxtest.Start(t, sandboxtest.Options{Hosts: 4, Virtual: true, Seed: 1}), secrets: must(newSecrets())(t)}
		r.endpoint = r.at(0)
		r.through = []client.OptionFunc{client.WithGRPCDialOptions(grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return r.Dial(ctx, "tcp", address)
		}))}
		var nodes []*client.Client
		for i := range 3 {
			nodes = append(nodes, r.configure(t, i, r.controlPlane(t, i)))
		}
		bootstrap(t, nodes[0])
		nodes = append(nodes, r.configure(t, 3, r.worker(t, 3)))
		time.Sleep(time.Minute)
		test(t, r, nodes)
	})
}

// kubernetes returns a client with a kubeconfig that c has just issued.
func (r *rig) kubernetes(t *testing.T, c *client.Client) kubernetes.Interface {
	t.Helper()
	config := must(clientcmd.RESTConfigFromKubeConfig(must(c.Kubeconfig(bounded(t)))(t)))(t)
	config.Dial, config.QPS = r.Dial, -1
	return must(kubernetes.NewForConfig(config))(t)
}

func TestAWholeClusterIsRestored(t *testing.T) {
	inVirtualCluster(t, func(t *testing.T, r *rig, nodes []*client.Client) {
		api := r.kubernetes(t, nodes[0])
		saved := must(snapshot(bounded(t), nodes[1]))(t)
		list := must(api.CoreV1().Nodes().List(bounded(t), metav1.ListOptions{}))(t)
		wantEqual(t, fmt.Sprint(openDatabase(t, saved).revision), list.ResourceVersion)
		must(api.CoreV1().Secrets("default").Create(bounded(t), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "later"}}, metav1.CreateOptions{}))(t)

		for _, c := range nodes[:3] {
			wipe := []*machine.ResetPartitionSpec{{Label: "EPHEMERAL", Wipe: true}}
			ok(t, c.ResetGeneric(bounded(t), &machine.ResetRequest{Reboot: true, SystemPartitionsToWipe: wipe}))
			time.Sleep(100 * time.Millisecond)
		}
		time.Sleep(time.Minute)
		wantText(t, fmt.Sprint(r.rules(t)), string(referee.QuorumLost))
		restored := time.Now()
		must(nodes[1].EtcdRecover(bounded(t), bytes.NewReader(saved)))(t)
		ok(t, nodes[1].Bootstrap(bounded(t), &machine.BootstrapRequest{RecoverEtcd: true}))
		awaitRoster(t, nodes[0], threeVoters)
		time.Sleep(time.Minute)

		awaitKubelets(t, api, 4)
		wantEqual(t, len(must(api.CoreV1().Secrets("default").List(bounded(t), metav1.ListOptions{}))(t).Items), 0)
		eventually(t, func() error {
			leases, err := api.CoordinationV1().Leases(corev1.NamespaceNodeLease).List(bounded(t), metav1.ListOptions{})
			for _, lease := range leases.Items {
				err = errors.Join(err, differs(lease.Spec.RenewTime.After(restored), true))
			}
			return errors.Join(err, differs(len(leases.Items), 4))
		})
		wantEqual(t, r.rules(t), nil)
	})
}

func TestFaultsStrikeEtcdCalls(t *testing.T) {
	inVirtualCluster(t, func(t *testing.T, r *rig, nodes []*client.Client) {
		c := nodes[0]
		for method, call := range map[string]func(context.Context) error{
			"EtcdSnapshot":    func(ctx context.Context) error { return errOf(snapshot(ctx, c)) },
			"EtcdRecover":     func(ctx context.Context) error { return errOf(c.EtcdRecover(ctx, strings.NewReader("junk"))) },
			"EtcdDefragment":  func(ctx context.Context) error { return errOf(c.EtcdDefragment(ctx)) },
			"EtcdAlarmDisarm": func(ctx context.Context) error { return errOf(c.EtcdAlarmDisarm(ctx)) },
		} {
			for _, fault := range []string{"fail", "hang", "lose-reply"} {
				r.Fault(t, r.at(0), fault, method)
			}
			wantStatus(t, call(bounded(t)), codes.Unavailable)
			wantHang(t, call)
			wantHang(t, call)
			ok(t, call(bounded(t)))
		}
	})
}
