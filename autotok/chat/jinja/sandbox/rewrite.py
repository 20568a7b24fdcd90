"""Rewrites a parsed template so that its loops, operators and literals pay from the budget.

Jinja has no hook for most of these. Each becomes a call of a filter, which compiles to a plain local call.
"""

from collections.abc import Callable
from typing import Any

from jinja2 import TemplateSyntaxError, nodes
from jinja2.visitor import NodeTransformer

from autotok.chat.jinja.sandbox import operators
from autotok.chat.jinja.sandbox.budget import Metered
from autotok.chat.jinja.sandbox.dialect import require_namespace

_NODES_PER_STEP = 16
_BINARY = {"-": operators.subtract, "*": operators.multiply, "**": operators.power, "%": operators.modulo}


def _filter_name(function: Callable[..., Any]) -> str:
    return f"<{function.__name__}>"


_GUARDS: list[Callable[..., Any]] = [
    *_BINARY.values(),
    *(operators.add, operators.concatenate, operators.keep, operators.keep_slice, operators.step, operators.timed),
    *(require_namespace, Metered),
]
GUARD_FILTERS = {_filter_name(function): function for function in _GUARDS}


def _call(function: Callable[..., Any], first: nodes.Expr, *rest: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(first, _filter_name(function), list(rest), [], None, None, lineno=first.lineno)


def _as_template_text(node: nodes.Expr) -> nodes.Expr:
    if isinstance(node, nodes.Const) and isinstance(node.value, str):
        return nodes.TemplateData(node.value, lineno=node.lineno)
    return node


def _step_for(node: nodes.Node) -> nodes.Filter:
    """One step, and more for a long body."""
    length = sum(1 for _ in node.find_all(nodes.Node))
    return _call(operators.step, nodes.Const(1 + length // _NODES_PER_STEP, lineno=node.lineno))


class Guard(NodeTransformer):
    def visit_Template(self, node: nodes.Template) -> nodes.Node:
        if node.find(nodes.EvalContextModifier) is None:  # with no `autoescape`, {{ 'text' }} is plain template text
            for output in node.find_all(nodes.Output):
                output.nodes = [_as_template_text(child) for child in output.nodes]
        return self.generic_visit(node)

    def _repeatable(self, node: nodes.For | nodes.Macro | nodes.CallBlock | nodes.Block) -> nodes.Node:
        step = _step_for(node)
        self.generic_visit(node)
        node.body.insert(0, nodes.ExprStmt(step, lineno=node.lineno))
        if isinstance(node, nodes.For) and node.test:
            node.test = nodes.And(_step_for(node.test), node.test, lineno=node.lineno)
        return node

    visit_For = visit_Macro = visit_CallBlock = visit_Block = _repeatable

    def visit_Add(self, node: nodes.Expr) -> nodes.Expr:
        later_terms = []
        while isinstance(node, nodes.Add):
            later_terms.append(self.visit(node.right))
            node = node.left
        return _call(operators.add, self.visit(node), *reversed(later_terms))

    def _binary(self, node: nodes.BinExpr) -> nodes.Expr:
        return _call(_BINARY[node.operator], self.visit(node.left), self.visit(node.right))

    visit_Sub = visit_Mul = visit_Pow = visit_Mod = _binary

    def visit_Concat(self, node: nodes.Concat) -> nodes.Expr:
        return _call(operators.concatenate, *map(self.visit, node.nodes))

    def _container(self, node: nodes.List | nodes.Tuple | nodes.Dict) -> nodes.Expr:
        self.generic_visit(node)
        if getattr(node, "ctx", "load") != "load" or all(isinstance(item, nodes.Const) for item in node.items):
            return node
        return _call(operators.keep, node)

    visit_List = visit_Tuple = visit_Dict = _container

    def visit_Name(self, node: nodes.Name) -> nodes.Expr:
        built_by_a_macro_call = node.ctx == "load" and node.name in ("varargs", "kwargs")
        return _call(operators.keep, node) if built_by_a_macro_call else node

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Expr:
        self.generic_visit(node)
        if isinstance(node.arg, nodes.Const):
            return node
        return _call(operators.keep_slice if isinstance(node.arg, nodes.Slice) else operators.timed, node)

    def visit_Compare(self, node: nodes.Compare) -> nodes.Expr:
        self.generic_visit(node)
        if all(isinstance(operand.expr, nodes.Const | nodes.Compare) for operand in node.ops):
            return node
        for operand in node.ops:
            operand.expr = _call(operators.timed, operand.expr)
        return node

    def _with_arguments(self, node: nodes.Call | nodes.Filter | nodes.Test) -> nodes.Expr:
        self.generic_visit(node)
        if node.dyn_args:
            node.dyn_args = _call(Metered, node.dyn_args)
        return node

    visit_Call = visit_Filter = visit_Test = _with_arguments

    def _assignment(self, node: nodes.Assign | nodes.AssignBlock) -> list[nodes.Node]:
        """Jinja lets some forms of `set x.y` write into a mapping, which must stay as it was measured."""
        self.generic_visit(node)
        targets = [node.target, *node.target.find_all(nodes.Node)]
        owners = {target.name for target in targets if isinstance(target, nodes.NSRef)}
        if any(isinstance(target, nodes.Name) and target.name in owners for target in targets):
            raise TemplateSyntaxError("one `set` assigns both a namespace and its attribute", node.lineno)
        if isinstance(node, nodes.Assign):
            return [node]
        checks = [_call(require_namespace, nodes.Name(owner, "load", lineno=node.lineno)) for owner in owners]
        return [*(nodes.ExprStmt(check, lineno=node.lineno) for check in checks), node]

    visit_Assign = visit_AssignBlock = _assignment
