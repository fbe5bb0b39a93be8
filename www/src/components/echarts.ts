/** The parts of ECharts that the page uses, in the page's colours. */

import type { EChartsType } from 'echarts';
import { BarChart, HeatmapChart, LineChart, ScatterChart } from 'echarts/charts';
import {
  GridComponent,
  LegendPlainComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
} from 'echarts/components';
import { init, use } from 'echarts/core';
import { CanvasRenderer } from 'echarts/renderers';
import { color } from '../theme';

use([BarChart, HeatmapChart, LineChart, ScatterChart, CanvasRenderer]);
use([GridComponent, LegendPlainComponent, TooltipComponent, VisualMapContinuousComponent]);

const SERIES_COLORS = [1, 2, 3, 4, 5, 6, 7, 8].map((index) => `series-${index}`);

export function createChart(element: HTMLElement): EChartsType {
  const muted = { color: color('muted') };
  const line = { lineStyle: { color: color('border') } };
  const axis = { axisLine: line, axisTick: { show: false }, splitLine: line, axisLabel: muted, nameTextStyle: muted };
  const theme = {
    animation: false,
    color: SERIES_COLORS.map(color),
    textStyle: { ...muted, fontFamily: getComputedStyle(element).fontFamily },
    grid: { left: 8, right: 16, top: 32, bottom: 8, outerBoundsMode: 'same' },
    legend: { top: 0, bottom: 'auto', right: 8, left: 'auto', itemWidth: 12, itemHeight: 10, textStyle: muted },
    // Drawn on the canvas rather than as HTML, so that a name from a profile stays text.
    tooltip: {
      renderMode: 'richText',
      confine: true,
      backgroundColor: color('surface'),
      borderColor: color('border-strong'),
      textStyle: { color: color('text'), fontSize: 12 },
    },
    categoryAxis: axis,
    valueAxis: axis,
    logAxis: axis,
  };
  return init(element, theme) as unknown as EChartsType;
}
