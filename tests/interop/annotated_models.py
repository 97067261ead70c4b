"""Compiles annotated functions, and the same with their annotations taken out of the source.

Prints for each case whether PyTorch did the same for both. The arguments are the module to import first and,
if that is torch, the version that it is to claim and any cases to leave out.
"""

import ast
import importlib
import json
import linecache
import sys
import warnings

first = importlib.import_module(sys.argv[1])
if sys.argv[2:]:
    first.__version__ = type(first.__version__)(sys.argv[2])

import torch  # noqa: E402

import libtrace  # noqa: E402

torch.set_num_threads(1)
X = torch.ones(2)

# Each defines run(compile), which returns tensors.
CASES = {
    "block": """
def f(x, step, name):
    with libtrace.range(name, step=step, first=x) as r, range_("inner"), libtrace.range():
        libtrace.mark(name, step=step)
        libtrace.counter("step", step)
        r.set(step=step)
        libtrace.set_values(step=step)
        return x.sin()
def run(compile):
    g = compile(f, fullgraph=True)
    return [g(X, step, f"name {step}") for step in range(4)]
""",
    "ready-made": """
class Layer(torch.nn.Module):
    def __init__(self, timer):
        super().__init__()
        self.timer = timer
    def forward(self, x):
        with self.timer, shared as r:
            r.set(n=1)
            shared.set(n=2)
            return x.sin()
def run(compile):
    return [compile(Layer(range_(f"layer {i}", i=i)), fullgraph=True)(X) for i in range(4)]
""",
    "decorator": """
@libtrace.range
def inner(x): return x.cos()
def doubled(function):
    @functools.wraps(function)
    def wrapper(x): return function(x) * 2
    return wrapper
@doubled
@shared
def twice(x): return x.exp()
class Model(torch.nn.Module):
    @libtrace.range("forward", layer=1)
    def forward(self, x):
        @libtrace.range
        def local(x): return x + 1
        @libtrace.range("named")
        def named(x): return x + 2
        return named(local(twice(inner(x))))
def run(compile):
    g, h = compile(Model(), fullgraph=True), compile(lambda x, m=Model(): m(x), fullgraph=True)
    return [g(X), g(X), h(X), h(X)]
""",
    "graph break": """
@libtrace.range
def broken(x):
    with libtrace.range("in a callee"):
        x = x.tan()
        torch._dynamo.graph_break()
        return x.tan()
def f(x):
    with libtrace.range("outer") as r, shared:
        x = x.sin()
        torch._dynamo.graph_break()
        r.set(n=1)
        x = broken(x.cos())
        libtrace.counter("sum", x.sum())
        x = x.exp()
    return x + 1
def run(compile):
    g = compile(f)
    return [g(X), g(X)]
""",
    "not compiled": """
def f(x):
    for _ in range(2):
        with libtrace.range("left to Python", x=x[0]):
            libtrace.counter("left to Python", x[0])
            torch._dynamo.graph_break()
    return x
def run(compile):
    return [compile(f)(X)]
""",
    "many decorated": "".join(f"@libtrace.range('inside')\ndef f{i}(x): return x + {i}\n" for i in range(12)) + """
def run(compile):
    return [compile(globals()[f"f{i}"], fullgraph=True)(X) for i in range(12)]
""",
    "around compiled": """
def run(compile):
    @libtrace.range("around")
    @compile
    def f(x): return x.sin()
    return [f(X), f(X)]
""",
    "contextmanager": """
@contextlib.contextmanager
def timer():
    with libtrace.range("timer"):
        yield
def f(x):
    with timer():
        return x.sin()
def run(compile):
    return [compile(f)(X)]
""",
    "export and trace": """
class Model(torch.nn.Module):
    @libtrace.range("exported")
    def forward(self, x):
        y = x.sum()
        with libtrace.range("exported", y=y), shared:
            libtrace.counter("exported", y)
            return y.sin()
def run(compile):
    programs = [torch.export.export(Model(), (X,), strict=strict) for strict in (True, False)]
    traced = torch.jit.trace(Model(), X, check_trace=False)
    graphs.extend([str(node.target) for node in program.graph.nodes] for program in programs)
    graphs.append([node.kind() for node in traced.graph.nodes()])
    return [program.module()(X) for program in programs] + [traced(X)]
""",
}


class WithoutAnnotations(ast.NodeTransformer):
    @staticmethod
    def is_ours(node):
        return ast.unparse(node).startswith(("libtrace.", "range_", "shared", "self.timer", "r.set"))

    def visit_With(self, node):
        self.generic_visit(node)
        node.items = [item for item in node.items if not self.is_ours(item.context_expr)]
        return node if node.items else node.body

    def visit_FunctionDef(self, node):
        node.decorator_list = [decorator for decorator in node.decorator_list if not self.is_ours(decorator)]
        return self.generic_visit(node)

    def visit_Expr(self, node):
        """The values of a mark or a counter are the program's own expressions."""
        return ast.Expr(ast.Tuple(node.value.args, ast.Load())) if self.is_ours(node) else node


def observe(name, source):
    graphs = []

    def backend(module, inputs):
        graphs.append([str(node.target) for node in module.graph.nodes if node.op.startswith("call")])
        return module.forward

    module = sys.modules[name] = type(sys)(name)
    vars(module).update(torch=torch, libtrace=libtrace, range_=libtrace.range, shared=libtrace.range("shared"), X=X,
                        graphs=graphs)
    source = "import contextlib, functools\n" + source
    linecache.cache[f"{name}.py"] = len(source), None, source.splitlines(True), f"{name}.py"
    exec(compile(source, f"{name}.py", "exec"), vars(module))
    with warnings.catch_warnings(record=True) as caught:
        results = module.run(lambda function, **options: torch.compile(function, backend=backend, **options))
    breaks = sum(torch._dynamo.utils.counters.pop("graph_break", {}).values())
    torch._dynamo.reset()
    return {"graphs": graphs, "breaks": breaks, "results": [result.tolist() for result in results],
            "warnings": {str(warning.message) for warning in caught}}


for number, (case, annotated) in enumerate(item for item in CASES.items() if item[0] not in sys.argv[3:]):
    bare = observe(f"bare{number}", ast.unparse(WithoutAnnotations().visit(ast.parse(annotated))))
    ours = observe(f"annotated{number}", annotated)
    ours["warnings"], bare["warnings"] = sorted(ours["warnings"] - bare["warnings"]), []
    print(json.dumps({"case": case, "bare": bare, "annotated": ours}), flush=True)
