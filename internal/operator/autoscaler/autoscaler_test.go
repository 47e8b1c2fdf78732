package autoscaler

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/operator/metrics"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

// startManager returns a fixture in a real API server, where a manager runs only this package.
func startManager(t *testing.T) *fixture {
	f, kubeconfig := newFixture(t), sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{}).Kubeconfig
	const crds = "../../../charts/lemnos/crds/lemnos.dev_"
	for _, verb := range [][]string{{"create"}, {"wait", "--for=condition=Established"}} {
		args := slices.Concat(verb, []string{"--kubeconfig", kubeconfig, "--cache-dir", t.TempDir(), "-f", crds + "talosclusters.yaml", "-f", crds + "rosters.yaml"})
		// kubectl fails on a definition so new that it has no conditions.
		until(t, "kubectl "+verb[0], func() bool {
			return exec.CommandContext(t.Context(), testtool.Path(t, "kubectl"), args...).Run() == nil
		})
	}
	rest, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	m, err := manager.New(rest, manager.Options{
		Scheme: f.Client.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	must(t, err)
	f.Namespace, f.AutoscalerBindAddress, f.Cache = "kube-public", "127.0.0.1:0", m.GetCache()
	f.Client, err = client.New(rest, client.Options{Scheme: m.GetScheme()})
	must(t, err)
	f.Metrics, err = metrics.New(prometheus.NewRegistry(), m.GetCache(), m.Elected())
	must(t, errors.Join(err, Setup(m, f.Env)))

	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- m.Start(ctx) }()
	t.Cleanup(func() {
		stop()
		must(t, <-ended)
	})
	return f
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil }) != nil {
		t.Fatal("gave up on", what)
	}
}

func TestInAManager(t *testing.T) {
	f := startManager(t)
	tc, s := f.addCluster(t, "default"), &corev1.Secret{}
	read := func() error {
		return f.Client.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "prod-autoscaler"}, s)
	}
	until(t, "the Secret", func() bool { return read() == nil })

	var told cloudConfig
	must(t, yaml.Unmarshal(s.Data["cloud-config"], &told))
	_, port, err := net.SplitHostPort(told.Address)
	must(t, err)
	c := dial(t, s, net.JoinHostPort("127.0.0.1", port))
	c.answers(nil, "NodeGroupIncreaseSize", integer(1, 2), text(2, "burst"))
	c.answers(nil, "NodeGroupDeleteNodes", wireNode("vm://0"), text(2, "burst"))
	r := f.roster(t, tc)
	if got := outcome(r); got != "6 b0" {
		t.Errorf("the roster has %s", got)
	}

	r.Pool("burst").Autoscaling = nil
	must(t, f.Client.Update(t.Context(), r))
	until(t, "the Secret's removal", func() bool { return apierrors.IsNotFound(read()) })
	c.answers(nil, "NodeGroups")
	must(t, f.Client.Delete(t.Context(), tc))
	c.fails(codes.PermissionDenied, "Refresh")
}
