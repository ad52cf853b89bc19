package cliconfig_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/provider"
)

func ExampleLoad() {
	config, err := cliconfig.Load(cliconfig.Options{
		Dialect: provider.Tofu,
		Env:     []string{"TF_CLI_CONFIG_FILE=example.tfrc"}, // or os.Environ()
		Dir:     "testdata",
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, method := range config.Methods {
		fmt.Println(method)
	}
	// Output:
	// network_mirror https://mirror.example.com/providers/; include registry.opentofu.org/hashicorp/*
	// direct; exclude registry.opentofu.org/hashicorp/*
}

func ExampleConfig_Token() {
	config, err := cliconfig.Load(cliconfig.Options{Env: []string{"TF_TOKEN_my__registry_example_com=abc"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.Token(context.Background(), "my-registry.example.com"))
	// Output: abc <nil>
}

func ExampleExtraArgs() {
	args, err := cliconfig.ExtraArgs(
		[]string{"TF_CLI_ARGS=-no-color", `TF_CLI_ARGS_init=-plugin-dir="my plugins"`},
		"init",
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", args)
	// Output: ["-plugin-dir=my plugins" "-no-color"]
}
