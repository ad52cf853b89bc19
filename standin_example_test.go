package tfdeps_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
)

// This needs the real tofu on the PATH.
func ExampleClient_StandIn() {
	client, err := tfdeps.New(tfdeps.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := client.StandIn(context.Background(), "envs/prod", tfdeps.StandInOptions{
		Dialect: provider.Tofu,
		Args:    []string{"init", "-input=false", "-backend-config=prod.tfbackend"},
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
	})
	if err != nil {
		log.Fatal(err)
	}
	if result.HandedOver != "" {
		fmt.Println("tofu did it all:", result.HandedOver)
	}
}

// This needs the real terraform on the PATH.
func ExampleClient_StandInAll() {
	client, err := tfdeps.New(tfdeps.Options{})
	if err != nil {
		log.Fatal(err)
	}
	opts := tfdeps.StandInOptions{Args: []string{"init", "-input=false"}}
	outcomes, err := client.StandInAll(context.Background(), []string{"envs/..."}, opts)
	for _, o := range outcomes {
		if o.Err == nil {
			fmt.Println(o.Dir, "is ready for plan")
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleInitResult_BackendStep() {
	opts, remove := checkout(map[string]string{"envs/prod": "~> 1.0"})
	defer remove()

	client, err := tfdeps.New(opts)
	if err != nil {
		panic(err)
	}
	result, err := client.Init(context.Background(), "envs/prod", tfdeps.InitOptions{})
	if err != nil {
		panic(err)
	}
	// Run the real tool in result.Dir with these arguments, and add these variables to its environment.
	step := result.BackendStep("-backend-config=prod.tfbackend")
	fmt.Println(step.Args)
	fmt.Println(step.Env)
	// Output:
	// [init -backend-config=prod.tfbackend -get=false]
	// [TF_REATTACH_PROVIDERS={"registry.terraform.io/acme/widget":{"Addr":{"Network":"unix"}}}]
}
