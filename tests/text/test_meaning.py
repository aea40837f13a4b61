"""What only looks like markup stays as written, and what is markup still works beside it."""

import pytest

from msglife_core._text.markdown import parse
from msglife_core.sdk import RichText, Style
from msglife_core.sdk.text import with_emoji, with_spoilers

TAGS = {Style.BOLD: "b", Style.ITALIC: "i", Style.STRIKE: "s", Style.CODE: "c", Style.LINK: "a"}


def tagged(source):
    """What a channel with every style shows, in the manner of HTML."""

    def write(node):
        if isinstance(node, str):
            return node
        tag = TAGS.get(node.style, node.style)
        return f"<{tag}>{''.join(map(write, node.children))}</{tag}>"

    return "".join(map(write, with_emoji(with_spoilers(parse(source))).tree()))


AS_WRITTEN = r"""
    https://example.org/shop/__init__.py and https://example.org/_a_/*b*/~~c~~d?x=1&copy;
    s3://bucket/_logs_/*a* and postgres://u:p*w*d@db/x and www.example.org/_a_/b
    https://*.example.org/* or https://example.org/?q=a* or https://example.org/a_
    _john_@example.org, a*b*c@example.org and @_name_
    __init__.py, __main__, obj.__class__.__name__, __FILE__ and __post_init__()
    snake_case_name, _private, self._x and _version_.txt
    _my_name and _call() return class_
    find . -exec rm {} \; now
    12*8*5 = 480, a*b*c, 2*(3+4)*5, (a+b)*(c+d)*(e+f), a[i]*b[j]*c and 5*-3*2
    2 ** 3, 2**10 + 2**20, x**y**z, x**2 + y**2, 2**(n-1) + 2**(n-2), x**-n + y**-n
    ширина*высота*глубина, 长*宽*高 and 3米*40米*5米, 总价=单价*数量*折扣
    f(*args, **kwargs) and g(*args, **kwargs) take char **argv, int* a and int *b
    *.py, *.js and *.*, "*.md" and "*.txt", **/*.js, src/**/*.ts and lib/**/a
    **/node_modules/** and test_*.py, *_test.go or log_*_2024_*.txt
    COUNT(*), SUM(*), '*' and '*', "**" or "**", A* and B*, /* note */
    138****5678 and 139****1234, f***ing s***ty, j***@example.org
    ^\d+\.\d*$ and ^.*foo.*$ and [a-z]*[0-9]* and ^foo\.bar$ and (.*)\-(.*) and \s*,\s*
    ~/dir and ~/other take ~5 min or ~10 min
    a || b || c, a||b||c, x ||= 1, 'a'||b||'c', ||x|| and ||A - B||_2
    D:\work\shop\.vscode\settings.json, C:\_work\_x and C:\$Recycle.Bin
    C:\Program Files (x86)\_app and C:\Users\Jane Doe\#notes
    \\server\share\_in_\*.txt, \\?\C:\a and \\server
    .\.venv, ..\..\, ~\.ssh, %APPDATA%\_x, $HOME\_y, project\.env, src\__init__.py, src\*.py
    $\bar{x}_1 - \bar{y}_{2}$ and $\int F\,ds$ and $a^* b^*$ and $[a,b](c/d)$ and $2 \, _n_ \pi$
    $ a_1 \, _b_ $ and $$a \\ *b*$$ and \(x\) and \( a \, b \) and \[\{x_1\}\] and \(f(x)\)
    \begin{pmatrix} a & b \\ c & d \end{pmatrix}
    handlers[name](event.data), [a-z](foo|bar), [0-9](\.[0-9]+) and [1,2](3/4)
    12:30:45, std::vector::size and fe80::a:b
    ¯\_(ツ)_/¯ -_- and -_- ^_^ and ^_^
    单价*数量*折扣, （单价+运费）*数量*（1-折扣）, 25℃*系数*时间 and 가격*수량*할인
    总价是单价*数量，再算利润*税率。
    *注：总价按单价*数量计算
    กว้าง*ยาว*สูง, मात्रा*दर*छूट and x′*y*z
    好的~~谢谢~~再见
    The _id field and the type_ field, _cache or coef_, _x shadows x_, (_a, b_) and __x and y__
    Pass int *a and int* b, Node *next and Node* prev, or char **p and char** q
    swap(*a, *b) and foo(T* x), f(**a) + g(2**b), [*_] and [_*]
    (*^_^*) (*´∀｀*) (*ﾟДﾟ*) (*≧ω≦*) _(:3」∠)_ (*^▽^) hello (^▽^*)
    >_< sorry >_<, (・_・) so (・_・), ;_; no ;_; and →_→ 看 ←_←
    example.org/a_b_/_c_, example.org/a-_b_-c, a.org/x/**y**/z?q=(*a*)&copy; and localhost:80/a-_b_
    src/a_b_/_c_ and find -name '*foo*', LIKE '_b%' OR LIKE 'd_'
    DOMAIN\_svc, echo \$PATH \"hi\", grep 'a\|b' '\<c\>' \(d\), and \\ or \. or \{1,2\}
    I`m sure it`s l`eau, сім`я and the 90`s
    ~~~ Welcome ~~~
    ~~~ hello
    one<br>two
    >= 5 items
    >5 items
    * * * * * /usr/bin/backup
"""


@pytest.mark.parametrize("source", [line.strip() for line in AS_WRITTEN.strip().split("\n")])
def test_what_only_looks_like_markup_stays(source):
    assert parse(source) == RichText(source)
    assert tagged(f"**Note:** {source} *and* _so_ on") == (
        f"<b>Note:</b> {source} <i>and</i> <i>so</i> on"
    )
    assert tagged(f"**so {source} on**") == f"<b>so {source} on</b>"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("*a* _b_ **c** __d e__ __Note__", "<i>a</i> <i>b</i> <b>c</b> <b>d e</b> <b>Note</b>"),
        ("***a** b* ***c* d** *e **f***", "<i><b>a</b> b</i> <b><i>c</i> d</b> <i>e <b>f</b></i>"),
        ("**_a_** _**b**_ ~~*c*~~", "<b><i>a</i></b> <i><b>b</b></i> <s><i>c</i></s>"),
        ('(*a*), "*b*" *"c"* "**d**"', '(<i>a</i>), "<i>b</i>" <i>"c"</i> "<b>d</b>"'),
        ('"a **"b"**" c', '"a <b>"b"</b>" c'),
        ("*a*/*b* **c**/**d**", "<i>a</i>/<i>b</i> <b>c</b>/<b>d</b>"),
        ("the *n*th, **10**x, un**believ**able", "the <i>n</i>th, <b>10</b>x, un<b>believ</b>able"),
        ("**GPT**-4 _snake_case_", "<b>GPT</b>-4 <i>snake_case</i>"),
        ("**H**yper**T**ext **Note:**text", "<b>H</b>yper<b>T</b>ext <b>Note:</b>text"),
        ("**src/** and **/start**, **.env**", "<b>src/</b> and <b>/start</b>, <b>.env</b>"),
        ("**see src/** now** **use **/a here**", "<b>see src/** now</b> <b>use **/a here</b>"),
        ("**__init__** **12*8*5** ***.py**", "<b>__init__</b> <b>12*8*5</b> *<b>.py</b>"),
        (r"**C:\temp\** *pass *args on*", r"<b>C:\temp\</b> <i>pass *args on</i>"),
        ("**bold* _a *b_ c*", "**bold* <i>a *b</i> c*"),
        ("_not at all_ _Salt and pepper_", "<i>not at all</i> <i>Salt and pepper</i>"),
        ("so *this and that* **is an int**", "so <i>this and that</i> <b>is an int</b>"),
        ("*α* *-5* *(a)* *😀* **+**", "<i>α</i> <i>-5</i> <i>(a)</i> <i>😀</i> <b>+</b>"),
        ("«*oui*» ¿*qué*? ⚠️*hot*", "«<i>oui</i>» ¿<i>qué</i>? ⚠️<i>hot</i>"),
        (
            "注：*参考*。*The Matrix*是 *강조*를",
            "注：<i>参考</i>。<i>The Matrix</i>是 <i>강조</i>를",
        ),
        ("**1) Tea** (*a* or **b (c)**)", "<b>1) Tea</b> (<i>a</i> or <b>b (c)</b>)"),
        ("*see https://a.example/b* f(T* x)", "<i>see https://a.example/b</i> f(T* x)"),
        ("I`m on `a`, the `b`s and 用`c`来", "I`m on <c>a</c>, the <c>b</c>s and 用<c>c</c>来"),
        ("run`ls -l` then `pwd` now", "run<c>ls -l</c> then <c>pwd</c> now"),
        ("it`s off (`--dry`), isn`t it", "it`s off (<c>--dry</c>), isn`t it"),
        ("~~~ Menu ~~~\n**Tea**\n~~~~~", "~~~ Menu ~~~\n<b>Tea</b>\n~~~~~"),
        ("Menu\n~~~~~\n\n**Tea**", "Menu\n~~~~~\n\n<b>Tea</b>"),
        (
            "~~~\n**a**\n~~~\n~~~py\nb",
            "<code_block>**a**</code_block>\n\n<code_block>b</code_block>",
        ),
        ("Thanks,\n--\nThe shop", "Thanks,\n--\nThe shop"),
        ("原价~~100~~元", "原价<s>100</s>元"),
        ("*a.org/b* Vue.js/React的**优点**", "<i>a.org/b</i> Vue.js/React的<b>优点</b>"),
        ("1\\) a\n\\- b\n\\> c \\# MAX\\_SIZE", "1) a\n- b\n> c # MAX_SIZE"),
        (">*a*\n\n>引用", "<quote><i>a</i></quote>\n\n<quote>引用</quote>"),
        ("**提醒：**周五", "<b>提醒：</b>周五"),
        ("これは**「重要」**です。*強調*も", "これは<b>「重要」</b>です。<i>強調</i>も"),
        ('**사과(apple)**를 **"배"**와', '<b>사과(apple)</b>를 <b>"배"</b>와'),
        (
            "增长**50%**，用**`x`**和~~旧的。~~新",
            "增长<b>50%</b>，用<b><c>x</c></b>和<s>旧的。</s>新",
        ),
        ("**一：**a**二：**b", "<b>一：</b>a<b>二：</b>b"),
        ("x**2是**很大**的", "x**2是<b>很大</b>的"),
        ("ו**שלום עולם** คำ**สำคัญ**มาก", "ו<b>שלום עולם</b> คำ<b>สำคัญ</b>มาก"),
        ("**https://a.example/b**。_c_", "<b>https://a.example/b</b>。<i>c</i>"),
        ("**https://a.example/b**查看", "<b>https://a.example/b</b>查看"),
        ("_see https://a.example/_b_/_.", "<i>see https://a.example/_b_/</i>."),
        ("*see https://a.example/?q=* now*", "<i>see https://a.example/?q=* now</i>"),
        (r"https://a.example/b\_c", "https://a.example/b_c"),
        ("**$5** and *$6*, $7 **or** 8$", "<b>$5</b> and <i>$6</i>, $7 <b>or</b> 8$"),
        ("$HOME/`a`/$USER, $a **b** $c", "$HOME/<c>a</c>/$USER, $a <b>b</b> $c"),
        ("$$ is **cheap**, $$ too", "$$ is <b>cheap</b>, $$ too"),
        ("**$x_1$** `$a` **b** `c$`", "<b>$x_1$</b> <c>$a</c> <b>b</b> <c>c$</c>"),
        (r"\*a\* snake\_case.py \[1\] \| \$5", "*a* snake_case.py [1] | $5"),
        (r"Done \(see above\)\!", "Done (see above)!"),
        (r"C:\\Users\\me and **a\.b \(c\) too\.**", r"C:\Users\me and <b>a.b (c) too.</b>"),
        ("a\\\nb \\\nC:\\temp\\\nd", "a\nb \\\nC:\\temp\\\nd"),
        ("It is ||a *lit* candle||.", "It is <spoiler>a <i>lit</i> candle</spoiler>."),
        (
            "答案是||蜡烛||。||B|| ||`x`||",
            "答案是<spoiler>蜡烛</spoiler>。<spoiler>B</spoiler> <spoiler><c>x</c></spoiler>",
        ),
        ("||https://a.example/b||", "<spoiler>https://a.example/b</spoiler>"),
        (r"\|\|a b\|\| `||a b||`", "||a b|| <c>||a b||</c>"),
        (":white_check_mark: `:a:`", "<emoji>:white_check_mark:</emoji> <c>:a:</c>"),
        ("<https://a.example|the *docs*>", "<a>the <i>docs</i></a>"),
        ("[https://a.example/_b_](https://a.example)", "<a>https://a.example/_b_</a>"),
        ("[a.py](src/a.py#L42)", "a.py (src/a.py#L42)"),
        ("[`__init__.py`](__init__.py) [a.py](a.py:42)", "<c>__init__.py</c> a.py (a.py:42)"),
        (r"[a](C:\my work\.env) [b](file:///tmp/b)", r"a (C:\my work\.env) b (file:///tmp/b)"),
        ('![a](out/a.png "A") [](b.md) [c](<c d.md>)', "a (out/a.png) b.md c (c d.md)"),
        (
            "[a](app/(b)/[id]/c.tsx) [d](#e) [f](LICENSE)",
            "a (app/(b)/[id]/c.tsx) d (#e) f (LICENSE)",
        ),
        ("+ fast\n- dear\n\nso\n\n+ a", "+ fast\n\n- dear\n\nso\n\n• a"),
    ],
)
def test_markup_works_beside_it(source, shown):
    assert tagged(source) == shown


def test_a_channel_without_spoilers_shows_the_bars():
    assert parse("It is ||a *candle*||.").plain() == "It is ||a candle||."


@pytest.mark.parametrize(
    "source",
    [
        "So:\n$$\na_1\n=\nb_1 \\\\\n- c\n\n+ d\n> 0\n$$\nDone.",
        "So \\[\n  \\{x\\}\n- y\n\\] holds.\n\nDone.",
        "\\begin{align}\na &= b \\\\\n- c &= d\n\\end{align}",
    ],
)
def test_display_formula_keeps_its_lines(source):
    assert parse(source) == RichText(source)


def test_display_formula_keeps_its_place_in_a_list_or_a_quote():
    assert tagged("1. So\n   $$\n   a_1\n   - b\n   $$\n2. **c**") == (
        "1. So\n   $$\n   a_1\n   - b\n   $$\n2. <b>c</b>"
    )
    assert tagged("> $$\n> a_1\n> - b\n> $$") == "<quote>$$\na_1\n- b\n$$</quote>"


def test_price_ratings_on_two_lines_are_no_formula():
    assert tagged("Price: $$\n\n# A + B\n\n**Price:** $$") == (
        "Price: $$\n\n<heading>A + B</heading>\n\n<b>Price:</b> $$"
    )


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("```md\na\n```sh\nb\n```\nc\n```\n*d*", "[a\n```sh\nb\n```\nc]\n\n<i>d</i>"),
        ("```\n```a\n```b\n```\n```\n```c\n```\n```\nd", "[```a\n```b\n```\n```\n```c\n```]\n\nd"),
        ("- ```md\n  ```sh\n  b\n  ```\n  ```\n- c", "•\n[```sh\nb\n```]\n\n• c"),
        ("```md\n```sh\nb\n```\n```\nc\n```py\nd\n```", "[```sh\nb\n```]\n\nc\n\n[d]"),
        ("```py\na\n```py\nb\n```\nc", "[a\n```py\nb]\n\nc"),
        ("```py\na\n```py\n```\nb\n```\nc\n```", "[a\n```py]\n\nb\n\n[c]"),
    ],
)
def test_fence_with_a_language_nests_where_the_fences_then_balance(source, shown):
    assert tagged(source).replace("<code_block>", "[").replace("</code_block>", "]") == shown


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (">>> print(1)\n1", "[>>> print(1)\n1]"),
        ("Try:\n>>> if a:\n...     _b_\n\n*c*", "Try:\n\n[>>> if a:\n...     _b_]\n\n<i>c</i>"),
        ("- a\n  >>> b\n  c\n- d", "• a\n[>>> b\nc]\n\n• d"),
        (">>> a\n```\nb\n\nc\n```", "[>>> a]\n\n[b\n\nc]"),
    ],
)
def test_a_prompt_begins_code(source, shown):
    assert tagged(source).replace("<code_block>", "[").replace("</code_block>", "]") == shown


def test_br_breaks_a_line_in_a_cell():
    source = "a<BR>b | c\n-|-\nsoup<br/>bread <br /> tea | `<br>` <b>"
    assert parse(source).text.split("\n") == [
        "a     | c",
        "b     |",
        "------|---------",
        "soup  | <br> <b>",
        "bread |",
        "tea   |",
    ]


@pytest.mark.parametrize("cell", ["`a || b`", "$|x|$", "<@U1|Ada>"])
def test_bar_in_code_a_formula_or_a_tag_divides_no_cell(cell):
    assert parse(f"|a|b|\n|-|-|\n|{cell}|c|").text.endswith(f"\n{cell.strip('`')} | c")
