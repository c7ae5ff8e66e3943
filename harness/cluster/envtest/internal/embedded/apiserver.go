//go:build !noembed

package embedded

import (
	"context"
	"errors"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	scheduling "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// runQuickly runs the API server as its own command would, but for two of its start-up hooks. Those
// sleep for a second and then create their objects one by one; [bootstrap] takes their place.
func runQuickly(args []string) error {
	settings := options.NewServerRunOptions()
	flags := pflag.NewFlagSet(APIServer, pflag.ContinueOnError)
	for _, set := range settings.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	if err := errors.Join(flags.Parse(args), settings.GenericServerRunOptions.ComponentGlobalsRegistry.Set()); err != nil {
		return err
	}
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	ctx := genericapiserver.SetupSignalContext()
	completed, err := settings.Complete(ctx)
	if err == nil {
		err = errors.Join(completed.Validate()...)
	}
	if err != nil {
		return err
	}

	config, err := app.NewConfig(completed)
	if err != nil {
		return err
	}
	generic := config.KubeAPIs.ControlPlane.Generic
	generic.DisabledPostStartHooks.Insert(rbacrest.PostStartHookName, schedulingrest.PostStartHookName)
	generic.AddPostStartHookOrDie("settle/bootstrap", bootstrap)
	chain, err := config.Complete()
	if err != nil {
		return err
	}
	server, err := app.CreateServerChain(chain)
	if err != nil {
		return err
	}
	prepared, err := server.PrepareRun()
	if err != nil {
		return err
	}
	return prepared.Run(ctx)
}

// bootstrap gives an empty cluster Kubernetes' default roles, bindings and priority classes.
func bootstrap(hook genericapiserver.PostStartHookContext) error {
	c, err := kubernetes.NewForConfig(hook.LoopbackClientConfig)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(8)
	rbac := c.RbacV1()
	createAll(hook, &group, rbac.ClusterRoles().Create, append(bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles()...)...)
	createAll(hook, &group, rbac.ClusterRoleBindings().Create,
		append(bootstrappolicy.ClusterRoleBindings(), bootstrappolicy.ControllerRoleBindings()...)...)
	for _, class := range scheduling.SystemPriorityClasses() {
		createAll(hook, &group, c.SchedulingV1().PriorityClasses().Create, *class)
	}
	for name, roles := range bootstrappolicy.NamespaceRoles() {
		// Another hook makes these namespaces too, at a time of its own.
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if _, err := c.CoreV1().Namespaces().Create(hook, namespace, metav1.CreateOptions{}); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		createAll(hook, &group, rbac.Roles(name).Create, roles...)
		createAll(hook, &group, rbac.RoleBindings(name).Create, bootstrappolicy.NamespaceRoleBindings()[name]...)
	}
	return group.Wait()
}

func createAll[T any](ctx context.Context, group *errgroup.Group, create func(context.Context, *T, metav1.CreateOptions) (*T, error), objects ...T) {
	for _, object := range objects {
		group.Go(func() error {
			_, err := create(ctx, &object, metav1.CreateOptions{})
			return err
		})
	}
}
