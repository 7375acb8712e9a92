"""Draws ratios as bars, in SVG."""

WIDTH, LEFT, ROW = 720, 130, 20
COLOURS = {"nginx": "#8c959f", "upstream": "#0969da", "index": "#54aeff"}


def bars(title: str, groups: dict[str, dict[str, float]]) -> str:
    scale = (WIDTH - LEFT - 60) / max(ratio for group in groups.values() for ratio in group.values())
    shapes, y = [f'<text x="16" y="26" font-size="16" font-weight="bold">{title}</text>'], 36
    for case, group in groups.items():
        shapes.append(f'<text x="16" y="{y + 22}" font-weight="bold">{case}</text>')
        y += 30
        for name, ratio in group.items():
            length, colour = round(ratio * scale), COLOURS[name.partition(",")[0]]
            shapes += [
                f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{name}</text>',
                f'<rect x="{LEFT}" y="{y}" width="{length}" height="{ROW - 4}" fill="{colour}"/>',
                f'<text x="{LEFT + length + 6}" y="{y + 13}">{ratio:.2f}</text>',
            ]
            y += ROW
    style = 'font-family="sans-serif" font-size="13" fill="#1f2328"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 12}" {style}>'
    ground = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, f"<title>{title}</title>", ground, *shapes, "</svg>\n"])
