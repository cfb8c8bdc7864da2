// Command gitops judges one Kubernetes object with the interpreters that Argo CD and Flux use.
//
// It reads a request as JSON from standard input, and prints both verdicts as JSON.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	lua "github.com/yuin/gopher-lua"
)

type request struct {
	Object map[string]any `json:"object"`
	Lua    string         `json:"lua"`
	// By the names of Flux's fields. Absent for a kind that has no expressions.
	CEL map[string]string `json:"cel"`
}

type verdicts struct {
	Argo        string `json:"argo"`
	ArgoMessage string `json:"argoMessage"`
	Flux        string `json:"flux"`
}

func main() {
	var asked request
	if err := json.NewDecoder(os.Stdin).Decode(&asked); err != nil {
		log.Fatal(err)
	}
	object := withIntegers(asked.Object).(map[string]any)
	var answer verdicts
	var err error
	if answer.Argo, answer.ArgoMessage, err = runLua(asked.Lua, object); err != nil {
		log.Fatal(err)
	}
	if asked.CEL != nil {
		if answer.Flux, err = runCEL(asked.CEL, object); err != nil {
			log.Fatal(err)
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(answer); err != nil {
		log.Fatal(err)
	}
}

// Kubernetes' clients decode whole numbers as int64.
func withIntegers(value any) any {
	switch typed := value.(type) {
	case float64:
		return int64(typed)
	case []any:
		for index, item := range typed {
			typed[index] = withIntegers(item)
		}
	case map[string]any:
		for key, item := range typed {
			typed[key] = withIntegers(item)
		}
	}
	return value
}

func runLua(script string, object map[string]any) (status, message string, err error) {
	state := lua.NewState()
	defer state.Close()
	state.SetGlobal("obj", toLua(state, object))
	if err := state.DoString(script); err != nil {
		return "", "", err
	}
	result := state.CheckTable(-1)
	return lua.LVAsString(result.RawGetString("status")), lua.LVAsString(result.RawGetString("message")), nil
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch typed := value.(type) {
	case string:
		return lua.LString(typed)
	case int64:
		return lua.LNumber(typed)
	case bool:
		return lua.LBool(typed)
	case []any:
		for _, item := range typed {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range typed {
			table.RawSetString(key, toLua(state, item))
		}
	default:
		return lua.LNil
	}
	return table
}

// Flux parses its expressions without a type check, and takes the first that holds.
func runCEL(expressions map[string]string, object map[string]any) (string, error) {
	environment, err := cel.NewEnv(cel.OptionalTypes(), ext.Strings())
	if err != nil {
		return "", err
	}
	for _, name := range []string{"inProgress", "failed", "current"} {
		parsed, issues := environment.Parse(expressions[name])
		if issues.Err() != nil {
			return "", fmt.Errorf("%s: %w", name, issues.Err())
		}
		program, err := environment.Program(parsed, cel.EvalOptions(cel.OptOptimize))
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		result, _, err := program.Eval(object)
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		if result.Value().(bool) {
			return name, nil
		}
	}
	return "inProgress", nil
}
